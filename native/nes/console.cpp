// A snapshot is:  "FNES"  version  region  ROM fingerprint (4)  the chips' state  ["T" the tracker's state]
//                 CRC-32 of all that (4)
#include "nes/console.h"

#include <cstring>
#include <stdexcept>
#include <string>

#include "nes/crc32.h"

namespace nes {
namespace {

constexpr u8 kMagic[] = {'F', 'N', 'E', 'S'};
constexpr u8 kTrackerTag = 'T';
constexpr size_t kVersionAt = 4, kRegionAt = 5, kFingerprintAt = 6, kHeaderSize = 10, kChecksumSize = 4;

void append_u32(std::vector<u8>& bytes, u32 value) {
    for (int shift = 0; shift < 32; shift += 8) bytes.push_back(u8(value >> shift));
}

u32 read_u32(const u8* at) { return at[0] | at[1] << 8 | at[2] << 16 | u32{at[3]} << 24; }

[[noreturn]] void refuse(const std::string& cause) { throw std::invalid_argument(cause); }

}  // namespace

void Console::track() {
    tracker_ = std::make_unique<screen::Tracker>(bus.ram + kRamSize);
    bus.ppu.field_finder = &tracker_->finder;
}

void Console::power_on() {
    bus.power_on();
    cpu.power_on();
    if (picture_) *picture_ = {};
    if (tracker_) tracker_->restart();
}

void Console::reset() {
    bus.reset();
    cpu.reset();
}

void Console::run(int frames, bool draw) {
    if (tracker_) tracker_->begin_step();
    for (int left = frames; left > 0; --left) {
        if (draw && left == 1) {
            allocate_picture();
            bus.ppu.canvas = picture_.get();
        }
        if (tracker_) tracker_->finder.begin_frame();
        cpu.run_frame();
        if (tracker_) tracker_->update(*this);
    }
    bus.ppu.canvas = nullptr;
    bus.controllers.hold(0, 0);  // so that they are no part of the state between steps
}

void Console::allocate_picture() {
    if (!picture_) picture_ = std::make_unique<Picture>();
}

const Picture& Console::picture() const {
    static const Picture blank;
    return picture_ ? *picture_ : blank;
}

void Console::archive_chips(Archive& archive) {
    bus.archive(archive);
    cpu.archive(archive);
}

void Console::read(Archive& archive) {
    archive_chips(archive);
    if (archive.exhausted()) {
        if (tracker_ && archive.loading()) tracker_->restart();
        return;
    }
    if (u8 tag = 0; archive.number(tag, 0, 0xFF) != kTrackerTag) refuse("the snapshot is damaged: it is too long");
    if (tracker_) {
        tracker_->archive(archive);
    } else {
        u8 unused[kTrackedSize];
        screen::Tracker(unused).archive(archive);
    }
}

void Console::write_chips(std::vector<u8>& bytes) {
    Archive writer(bytes);
    archive_chips(writer);
}

void Console::write_state(std::vector<u8>& bytes) {
    write_chips(bytes);
    if (!tracker_) return;
    bytes.push_back(kTrackerTag);
    Archive writer(bytes);
    tracker_->archive(writer);
}

void Console::read_state(std::span<const u8> state) {
    Archive reader(Archive::Pass::Load, state);
    read(reader);
}

std::vector<u8> Console::save() {
    std::vector<u8> bytes(std::begin(kMagic), std::end(kMagic));
    bytes.reserve(0x2000);
    bytes.push_back(kVersion);
    bytes.push_back(bus.timing.pal);
    append_u32(bytes, rom.fingerprint);
    write_state(bytes);
    append_u32(bytes, crc32(bytes));
    return bytes;
}

void Console::load(std::span<const u8> snapshot) {
    if (snapshot.size() < kHeaderSize + kChecksumSize || std::memcmp(snapshot.data(), kMagic, sizeof kMagic) != 0)
        refuse("not a snapshot of the native emulator");
    if (snapshot[kVersionAt] != kVersion)
        refuse("the snapshot is from emulator version " + std::to_string(snapshot[kVersionAt]) +
               ", and this is version " + std::to_string(kVersion));
    const auto checked = snapshot.first(snapshot.size() - kChecksumSize);
    if (crc32(checked) != read_u32(&snapshot[checked.size()])) refuse("the snapshot is damaged: its checksum is wrong");
    if (read_u32(&snapshot[kFingerprintAt]) != rom.fingerprint) refuse("the snapshot is of another ROM");
    if (snapshot[kRegionAt] != bus.timing.pal)
        refuse(bus.timing.pal ? "the snapshot has NTSC timing, not PAL" : "the snapshot has PAL timing, not NTSC");

    Archive checker(Archive::Pass::Check, checked.subspan(kHeaderSize));
    read(checker);
    if (!checker.exhausted()) refuse("the snapshot is damaged: it is too long");
    read_state(checked.subspan(kHeaderSize));
}

}  // namespace nes
