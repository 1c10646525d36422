// Counts the values that RAM's bytes take for the first time in an episode.
// Timers and random numbers soon run out of new values. After that only new game states count.
#pragma once

#include <cstring>

#include "nes/types.h"

namespace nes::rules {

class Novelty {
public:
    void restart(const u8* ram) {
        forget();
        for (int address = 0; address < kRamSize; ++address) see(address, ram[address]);
    }

    int new_values(const u8* ram) {
        int count = 0;
        for (int word = 0; word < kRamSize; word += 8) {
            // The CPU's stack and the usual sprite buffer change all the time.
            const bool ignored = word >= 0x100 && word < 0x300;
            if (ignored || std::memcmp(ram + word, last_ + word, 8) == 0) continue;
            for (int address = word; address < word + 8; ++address) count += see(address, ram[address]);
        }
        return count;
    }

    // The same memory can record places instead. Returns whether this one is new. Places far apart may share a bit.
    bool see_place(i64 scene, i64 column, i64 row) {
        const u64 place = u64(scene) * 0x9E3779B97F4A7C15 + (u64(row) << 10) + u64(column);
        return see(int(place >> 8) & (kRamSize - 1), u8(place));
    }
    void forget() { std::memset(seen_, 0, sizeof seen_); }

private:
    // Returns whether the value is new.
    bool see(int address, u8 value) {
        u8& bits = seen_[address][value >> 3];
        const u8 before = bits;
        bits |= u8(1 << (value & 7));
        last_[address] = value;
        return bits != before;
    }

    u8 seen_[kRamSize][32];  // a bit for each value of each byte
    u8 last_[kRamSize];
};

}  // namespace nes::rules
