// https://www.nesdev.org/wiki/PPU_registers, https://www.nesdev.org/wiki/PPU_scrolling
// and https://www.nesdev.org/wiki/PPU_frame_timing
#include "nes/ppu/ppu.h"

#include <algorithm>
#include <cstring>

namespace nes {
namespace {

constexpr u16 kHorizontalBits = 0x041F;
constexpr u16 kVerticalBits = 0x7BE0;
constexpr u8 kLatchFrames = 36;  // about 600 ms

// Where A12 rises on a line, depending on which table is at $1000.
constexpr int kSpriteRiseDot = 261;
constexpr int kTileRiseDot = 325;
constexpr int kFirstTileRiseDot = 5;

constexpr int kShortLineDecisionDot = 338;

// The backdrop entries of the sprite palettes are those of the tile palettes.
int palette_index(u32 address) { return address & (address & 3 ? 0x1F : 0x0F); }

}  // namespace

void Ppu::power_on() {
    time_ = position_ = 0;
    status_ = oam_address_ = latch_ = 0;
    v_ = 0;
    latch_life_ = {};
    palette_.fill(0x0F);
    oam_.fill(0xFF);
    reset();
}

void Ppu::reset() {
    control_ = mask_ = read_buffer_ = fine_x_ = 0;
    t_ = 0;
    second_write_ = odd_frame_ = false;
    nmi_at = kNever;
    forget_line();
}

void Ppu::forget_line() {
    quiet_until_ = 0;
    vblank_suppressed_ = short_line_ = colors_known_ = false;
    zero_pixels_ = 0;
    sprite_count_ = 0;
    tiles_ = {};
    sprites_changed();
}

void Ppu::archive(Archive& archive, Cycle now) {
    archive.number(position_, 0, pre_render_start() + kLineDots - 1);
    archive.interrupt(nmi_at);
    archive.flag(odd_frame_);
    archive.flag(second_write_);
    for (u8* value : {&control_, &mask_, &status_, &oam_address_, &read_buffer_, &latch_}) archive.byte(*value);
    archive.number(v_, 0, 0x7FFF);
    archive.number(t_, 0, 0x7FFF);
    archive.number(fine_x_, 0, 7);
    for (u8& color : palette_) archive.number(color, 0, 0x3F);
    archive.memory(latch_life_);
    archive.memory(oam_);
    if (archive.loading()) {
        time_ = timing_.dots_at(now);
        forget_line();
    }
}

// Timing

void Ppu::advance(Dot target) {
    while (time_ < target) {
        const int end = position_ + int(target - time_);
        if (position_ < kVisibleEnd) run_visible(std::min(end, kVisibleEnd));
        else if (position_ <= pre_render_start()) run_blanking(std::min(end, pre_render_start() + 1));
        else run_pre_render(end);
    }
    const bool blanking = position_ > kVblankStart && position_ < pre_render_start();
    quiet_until_ = blanking ? time_ + pre_render_start() - position_ : 0;
}

void Ppu::run_visible(int end) {
    if (NES_UNLIKELY(field_finder)) report_stretch(end);
    if (rendering() && !(status_ & kOverflow) && next_overflow(position_) < end) status_ |= kOverflow;
    // A line's first tiles are fetched on the line before, so drawing can take its shortcut only where
    // that line ran with the same registers.
    const int first_plain = canvas ? position_ + kLineDots - kSpriteFetchDot : 0;
    while (position_ < end) {
        const int line = position_ / kLineDots, dot = position_ % kLineDots;
        int dots = 0;
        if (dot == 0 && position_ >= first_plain)
            dots = run_plain_lines(line, (end - position_) / kLineDots) * kLineDots;
        if (dots == 0) {
            dots = std::min(end - position_, kLineDots - dot);
            run_line(line, dot, dot + dots);
        }
        position_ += dots;
        time_ += dots;
    }
}

void Ppu::report_stretch(int end) const {
    // v moves to the next line at dot 256, and takes its x from t.
    const auto line_at = [](int position) {
        return std::min((position + kLineDots - kSpriteFetchDot) / kLineDots, kHeight);
    };
    const int top = line_at(position_), bottom = line_at(end);
    if (top == bottom || !(mask_ & kTiles)) return;
    const int y = (v_ >> 2 & 0xF8) | v_ >> 12;
    const int in_tables = (y < kHeight ? y : y - 256) + (v_ & 0x800 ? kHeight : 0);
    field_finder->add({top, bottom, (t_ & 0x400) >> 2 | (t_ & 0x1F) << 3 | fine_x_,
                       (in_tables - top + 2 * kHeight) % (2 * kHeight), control_ & kTileTable ? 0x1000 : 0,
                       control_ & kSpriteTable ? 0x1000 : 0, bool(control_ & kTallSprites), bool(mask_ & kSprites),
                       board_.ppu});
}

void Ppu::run_blanking(int end) {
    if (position_ <= kVblankStart && kVblankStart < end) {
        if (!vblank_suppressed_) {
            status_ |= kVblank;
            if (control_ & kNmi) nmi_at = std::min(nmi_at, timing_.cycle_after(time_ + kVblankStart - position_));
        }
        vblank_suppressed_ = false;
        frame_ended = true;
        for (int bit = 0; bit < 8; ++bit)
            if (latch_life_[bit] && --latch_life_[bit] == 0) latch_ &= ~(1 << bit);
    }
    time_ += end - position_;
    position_ = end;
}

void Ppu::run_pre_render(int end) {
    const int from = position_ - pre_render_start();
    int to = end - pre_render_start();
    if (from == 1) {
        status_ = 0;
        tiles_ = {};  // or stale tiles could show, and they depend on whether the last frame was drawn
    }
    if (from <= kShortLineDecisionDot && kShortLineDecisionDot < to)
        short_line_ = odd_frame_ && rendering() && !timing_.pal;
    const int length = kLineDots - short_line_;
    to = std::min(to, length);
    run_line(pre_render_line_, from, to);
    time_ += to - from;
    position_ += to - from;
    if (to == length) {
        position_ = 0;
        odd_frame_ = !odd_frame_;
        short_line_ = false;
    }
}

// Runs dots [from, to) of a line. A tile is fetched all at once, at the last of its eight dots.
// https://www.nesdev.org/wiki/PPU_rendering
void Ppu::run_line(int line, int from, int to) {
    const auto passes = [&](int dot) { return from <= dot && dot < to; };
    const bool visible = line < kHeight;

    if (from <= kWidth) {
        const int left = std::max(from - 1, 0), right = std::min(to - 1, kWidth);
        if (rendering()) fetch_tiles(2 + left / 8, right / 8 - left / 8);
        if (zero_pixels_) test_sprite_zero(left, right);
        if (canvas && visible && left < right) draw(line, tiles_.data(), left, right);
        if (rendering() && to > kWidth) step_y(1);
    }
    if (passes(kSpriteFetchDot)) {
        zero_pixels_ = 0;
        sprite_count_ = 0;
        if (rendering()) {
            v_ = (v_ & ~kHorizontalBits) | (t_ & kHorizontalBits);
            oam_address_ = 0;
            if (line < kHeight - 1) fetch_sprites(line);
        }
    }
    if (!rendering()) return;

    if (!visible && from <= 304 && to > 280) v_ = (v_ & ~kVerticalBits) | (t_ & kVerticalBits);
    if (const int count = passes(328) + passes(336)) fetch_tiles(from > 328, count);
    if (board_.wiring.counts_scanlines) {
        if (!visible && control_ & kTileTable && passes(kFirstTileRiseDot))
            clock_counter(time_ + kFirstTileRiseDot - from);
        if (const int dot = a12_rise_dot(); passes(dot)) clock_counter(time_ + dot - from);
    }
}

// Runs up to `count` whole lines at once, if sprite 0 cannot hit on them. Returns how many.
int Ppu::run_plain_lines(int line, int count) {
    if (count == 0 || zero_pixels_ || board_.wiring.watches_patterns) return 0;
    if (!rendering()) return canvas ? 0 : count;
    if (canvas) --count;  // the last line goes the long way, which refills tiles_
    if (!(status_ & kSpriteZeroHit) && line < oam_[0] + sprite_height()) count = std::min(count, oam_[0] - line);
    if (count <= 0) return 0;

    v_ = (v_ & ~kHorizontalBits) | (t_ & kHorizontalBits);
    if (canvas) draw_plain_lines(line, count);
    else step_y(count);
    fetch_tiles(0, 2);
    oam_address_ = 0;
    if (board_.wiring.counts_scanlines)
        if (const int dot = a12_rise_dot(); dot != kNowhere)
            for (int i = 0; i < count; ++i) clock_counter(time_ + i * kLineDots + dot);
    return count;
}

// Tall sprites count as being in whichever table the tiles are not, so A12 rises once a line.
int Ppu::a12_rise_dot() const {
    const int sprites = control_ & (kSpriteTable | kTallSprites);
    if (control_ & kTileTable) return sprites == kSpriteTable ? kNowhere : kTileRiseDot;
    return sprites ? kSpriteRiseDot : kNowhere;
}

void Ppu::clock_counter(Dot when) {
    if (board_.counter.clock() && board_.irq_at == kNever) board_.irq_at = timing_.cycle_after(when);
}

void Ppu::step_y(int lines) {
    int y = (v_ >> 2 & 0xF8) | v_ >> 12;
    if (y >= kHeight && y + lines < 256) {
        y += lines;
    } else {
        // Rows 30 and 31 hold attributes. Scrolling out of them does not switch nametable.
        y += y >= kHeight ? lines - 256 : lines;
        if (y >= kHeight) y -= kHeight, v_ ^= 0x0800;
    }
    v_ = u16((v_ & 0x0C1F) | (y & 0xF8) << 2 | (y & 7) << 12);
}

// Predictions

// The position, counted from the frame that is being drawn or is next. Before that frame it is
// negative, and assumes the short pre-render line.
int Ppu::upcoming_position() const {
    return position_ <= kVblankStart ? position_ : position_ - (pre_render_start() + kLineDots - 1);
}

Dot Ppu::next_vblank() const { return time_ + kVblankStart - upcoming_position(); }

Dot Ppu::next_scanline_irq() const {
    const ScanlineCounter& counter = board_.counter;
    if (!counter.enabled || board_.irq_at != kNever || !rendering()) return kNever;
    const int position = upcoming_position();
    // The pre-render line can have an extra rise near its start, so look again after that.
    const int extra_rise = 1 - kLineDots + kFirstTileRiseDot;
    if (control_ & kTileTable && position <= extra_rise) return time_ + extra_rise - position;
    const int dot = a12_rise_dot();
    if (dot == kNowhere) return kNever;
    const int first_line = position > dot + 1 - kLineDots ? (position - dot + kLineDots - 1) / kLineDots : -1;
    return time_ + (first_line + counter.clocks_until_zero() - 1) * kLineDots + dot - position;
}

Dot Ppu::next_status_change() {
    const int flags_cleared = pre_render_start() + 1;
    if (position_ > kVblankStart && position_ <= flags_cleared) return time_ + flags_cleared - position_;
    const int position = upcoming_position();
    int change = kVblankStart;
    if (rendering() && position < kVisibleEnd) {
        if (!(status_ & kOverflow)) change = std::min(change, next_overflow(std::max(position, 0)));
        if (!(status_ & kSpriteZeroHit)) change = std::min(change, next_possible_hit(std::max(position, 0)));
    }
    return time_ + change - position;
}

// Registers

u8 Ppu::peek(int index) const {
    switch (index) {
        case 2: return (status_ & 0xE0) | (latch_ & 0x1F);
        case 4: return oam_[oam_address_] & (oam_address_ % 4 == 2 ? 0xE3 : 0xFF);
        case 7: return read_buffer_;
        default: return latch_;
    }
}

bool Ppu::has_one_color() const {
    const auto shown = [](u8 color) {
        return (color & 0x0F) >= 0x0E || color == 0x0D || color == 0x1D ? 0x0F : color;
    };  // blacks
    for (int i = 1; i < 32; ++i)
        if (i % 4 && shown(palette_[i]) != shown(palette_[0])) return false;
    return true;
}

u8 Ppu::peek_memory(u16 address) const {
    if (address >= 0x3F00) return palette_[palette_index(address)];
    if (address >= 0x2000) return board_.ppu.nametable[address >> 10 & 3][address & 0x3FF];
    return board_.ppu.pattern[address >> 10][address & 0x3FF];
}

u8 Ppu::read(int index, Cycle now) {
    switch (index) {
        case 2:
            drive_latch(status_, 0xE0);
            status_ &= ~kVblank;
            second_write_ = false;
            // A read that races the start of vertical blanking loses the flag, the NMI, or both.
            vblank_suppressed_ = position_ == kVblankStart;
            if (nmi_at >= now) nmi_at = kNever;
            break;
        case 4: drive_latch(peek(4), 0xFF); break;
        case 7: return read_data();
    }
    return latch_;
}

void Ppu::write(int index, u8 value, Cycle now) {
    drive_latch(value, 0xFF);
    switch (index) {
        case 0:
            if (!(value & kNmi)) {
                if (nmi_at >= now) nmi_at = kNever;
            } else if (!(control_ & kNmi) && status_ & kVblank && position_ != pre_render_start() + 1) {
                nmi_at = std::min(nmi_at, now);
            }
            if ((control_ ^ value) & kTallSprites) sprites_changed();
            control_ = value;
            t_ = u16((t_ & ~0x0C00) | (value & 3) << 10);
            break;
        case 1:
            if ((mask_ ^ value) & kGray) colors_known_ = false;
            mask_ = value;
            break;
        case 3: oam_address_ = value; break;
        case 4:
            if (fetching()) break;
            oam_[oam_address_++] = value;
            sprites_changed();
            break;
        case 5:
            if (second_write_) {
                t_ = u16((t_ & 0x0C1F) | (value & 0xF8) << 2 | (value & 7) << 12);
            } else {
                t_ = u16((t_ & ~0x1F) | value >> 3);
                fine_x_ = value & 7;
            }
            second_write_ = !second_write_;
            break;
        case 6:
            t_ = u16(second_write_ ? (t_ & 0x7F00) | value : (t_ & 0x00FF) | (value & 0x3F) << 8);
            if (second_write_) set_address(t_);
            second_write_ = !second_write_;
            break;
        case 7: write_data(value); break;
    }
}

void Ppu::write_oam_page(const u8* page) {
    drive_latch(page[255], 0xFF);
    std::memcpy(&oam_[oam_address_], page, 256 - oam_address_);
    std::memcpy(&oam_[0], page + 256 - oam_address_, oam_address_);
    sprites_changed();
}

void Ppu::drive_latch(u8 value, u8 bits) {
    latch_ = (latch_ & ~bits) | (value & bits);
    if (bits == 0xFF) return latch_life_.fill(kLatchFrames);
    for (int bit = 0; bit < 8; ++bit)
        if (bits >> bit & 1) latch_life_[bit] = kLatchFrames;
}

// Outside rendering, v is on the address bus, where a board can see A12 rise.
void Ppu::set_address(u16 address) {
    if (board_.wiring.counts_scanlines && address & ~v_ & 0x1000 && !fetching()) clock_counter(time_);
    v_ = address;
}

void Ppu::step_address() {
    if (fetching()) {
        v_ = move_right(v_, 1);
        step_y(1);
    } else {
        set_address((v_ + (control_ & kStep32 ? 32 : 1)) & 0x7FFF);
    }
}

u8 Ppu::read_data() {
    const u16 address = v_ & 0x3FFF;
    // The palette answers at once, while the buffer takes the nametable byte beneath it.
    if (address >= 0x3F00) drive_latch(peek_memory(address) & (mask_ & kGray ? 0x30 : 0x3F), 0x3F);
    else drive_latch(read_buffer_, 0xFF);
    read_buffer_ = peek_memory(address >= 0x3F00 ? address - 0x1000 : address);
    if (address < 0x2000 && board_.wiring.watches_patterns) board_.pattern_fetched(address);
    step_address();
    return latch_;
}

void Ppu::write_data(u8 value) {
    const u16 address = v_ & 0x3FFF;
    if (address >= 0x3F00) {
        palette_[palette_index(address)] = value & 0x3F;
        colors_known_ = false;
    } else if (address >= 0x2000) {
        board_.ppu.nametable[address >> 10 & 3][address & 0x3FF] = value;
    } else {
        board_.write_pattern(address, value);
    }
    step_address();
}

}  // namespace nes
