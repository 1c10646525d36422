// One NES with a cartridge in it.
#pragma once

#include "nes/cpu/cpu.h"
#include "nes/screen/tracker.h"

namespace nes {

class alignas(64) Console {
public:
    // `rom`, `ram` (kRamSize bytes) and any `translator` must outlive the console, which starts powered on.
    Console(const Rom& rom, Timing timing, u8* ram, Translator* translator = nullptr)
        : bus(rom, timing, ram), cpu(bus, translator), rom(rom), translator(translator) {
        power_on();
    }

    // Starts a tracker, which publishes its values in the kTrackedSize bytes after RAM.
    void track();
    const screen::Tracker* tracker() const { return tracker_.get(); }

    void power_on();
    void reset();
    // With `draw`, the last of the frames is drawn.
    void run(int frames, bool draw);
    void allocate_picture();
    // The last frame drawn. It is not part of a snapshot.
    const Picture& picture() const;

    std::vector<u8> save();
    // Throws std::invalid_argument, with the cause, and then has changed nothing.
    void load(std::span<const u8> snapshot);

    // The body of a snapshot alone. `read_state` takes only what a console of the same model wrote.
    void write_state(std::vector<u8>& bytes);
    // The same without the tracker. A state that has none restarts the tracker of the console that reads it.
    void write_chips(std::vector<u8>& bytes);
    void read_state(std::span<const u8> state);
    // Identifies the ROM and the timing.
    u64 model() const { return u64{rom.fingerprint} << 1 | u64{bus.timing.pal}; }

    Bus bus;
    Cpu cpu;
    const Rom& rom;
    Translator* const translator;

private:
    void archive_chips(Archive& archive);
    void read(Archive& archive);

    std::unique_ptr<screen::Tracker> tracker_;
    std::unique_ptr<Picture> picture_;  // allocated when first drawn
};

}  // namespace nes
