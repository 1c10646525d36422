// Integer names, and the two clocks of the console.
// https://www.nesdev.org/wiki/Cycle_reference_chart
#pragma once

#include <cstddef>
#include <cstdint>

#define NES_INLINE inline __attribute__((always_inline))
#define NES_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define NES_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

namespace nes {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;

using Cycle = i64;  // CPU cycles since power-on
using Dot = i64;    // PPU dots since power-on

// Raise this whenever emulated behaviour or the snapshot layout changes.
constexpr int kVersion = 1;

constexpr i64 kNever = i64{1} << 56;
constexpr int kRamSize = 2048;
constexpr int kTrackedSize = 64;  // the bytes after a tracked console's RAM, which hold the tracker's values
constexpr int kWidth = 256;
constexpr int kHeight = 240;

// A CPU cycle lasts 3 dots on NTSC and 3.2 on PAL.
struct Timing {
    bool pal;

    // How many dots have run once `cycle` CPU cycles have.
    Dot dots_at(Cycle cycle) const { return pal ? cycle * 16 / 5 : cycle * 3; }
    // The first cycle count by which dot number `dot` has run.
    Cycle cycle_after(Dot dot) const { return pal ? (dot * 5 + 20) / 16 : dot / 3 + 1; }
    int cycles_per_second() const { return pal ? 1662607 : 1789773; }
};

}  // namespace nes
