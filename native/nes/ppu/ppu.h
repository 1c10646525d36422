// The 2C02 picture processor. It runs only when something needs its state, and then catches up.
// ppu.cpp has the registers and timing; ppu_render.cpp has the tiles, sprites and pixels.
// https://www.nesdev.org/wiki/PPU
#pragma once

#include <array>

#include "nes/boards/board.h"
#include "nes/ppu/field.h"
#include "nes/ppu/kernels.h"
#include "nes/ppu/picture.h"

namespace nes {

class Ppu {
public:
    Ppu(Board& board, Timing timing) : board_(board), timing_(timing), pre_render_line_(timing.pal ? 311 : 261) {}

    void power_on();
    void reset();
    void archive(Archive& archive, Cycle now);

    // Runs every dot before `target`. No register changes meanwhile, which is what allows shortcuts.
    void run_to(Dot target) {
        if (target < quiet_until_) {  // most accesses come during vertical blanking
            position_ += int(target - time_);
            time_ = target;
        } else {
            advance(target);
        }
    }

    // Registers $2000-$2007, accessed during the CPU cycle that ends at `now`.
    u8 read(int index, Cycle now);
    void write(int index, u8 value, Cycle now);
    u8 peek(int index) const;
    u8 peek_memory(u16 address) const;
    void write_oam_page(const u8* page);
    const std::array<u8, 256>& oam() const { return oam_; }
    // Whether the whole palette is one color, as at the end of a fade.
    bool has_one_color() const;

    // Predictions, valid until a register is written. Each may be early, but is never late.
    Dot next_vblank() const;
    Dot next_scanline_irq() const;
    Dot next_status_change();

    Cycle nmi_at = kNever;                // when the CPU saw, or will see, the NMI line fall
    bool frame_ended = false;             // set when vertical blanking starts
    Picture* canvas = nullptr;            // where to draw, or null; changes only between frames
    FieldFinder* field_finder = nullptr;  // if set, it is told the scroll of every stretch of a frame

private:
    static constexpr int kLineDots = 341;
    static constexpr int kVisibleEnd = kHeight * kLineDots;
    static constexpr int kVblankStart = 241 * kLineDots + 1;
    static constexpr int kSpriteFetchDot = 257;
    static constexpr int kNowhere = 1 << 20;  // a position after any frame

    enum Control : u8 { kStep32 = 0x04, kSpriteTable = 0x08, kTileTable = 0x10, kTallSprites = 0x20, kNmi = 0x80 };
    enum Mask : u8 { kGray = 0x01, kLeftTiles = 0x02, kLeftSprites = 0x04, kTiles = 0x08, kSprites = 0x10 };
    enum Status : u8 { kOverflow = 0x20, kSpriteZeroHit = 0x40, kVblank = 0x80 };

    // Pixels are bytes, eight to a word with the leftmost lowest, each an index into palette RAM.
    struct LineSprite {
        u64 pixels;
        u8 x, attributes;
    };

    bool rendering() const { return mask_ & (kTiles | kSprites); }
    bool fetching() const { return rendering() && (position_ < kVisibleEnd || position_ >= pre_render_start()); }
    // Tiles and sprites are fetched only if someone can tell.
    bool fetches_matter() const { return canvas || board_.wiring.watches_patterns; }
    int sprite_height() const { return control_ & kTallSprites ? 16 : 8; }
    int pre_render_start() const { return pre_render_line_ * kLineDots; }
    int upcoming_position() const;
    // Coarse x carries into the nametable bit.
    static u16 move_right(u32 v, int tiles) {
        const u32 x = (v & 0x1F) + tiles;
        return u16(((v & ~0x1F) | (x & 0x1F)) ^ (x & 0x20) << 5);
    }

    // ppu.cpp
    void advance(Dot target);
    void run_visible(int end);
    void report_stretch(int end) const;
    void run_blanking(int end);
    void run_pre_render(int end);
    void run_line(int line, int from, int to);
    int run_plain_lines(int line, int count);
    int a12_rise_dot() const;
    void clock_counter(Dot when);
    void step_y(int lines);
    void set_address(u16 address);
    void step_address();
    u8 read_data();
    void write_data(u8 value);
    void drive_latch(u8 value, u8 bits);
    void forget_line();

    // ppu_render.cpp
    void find_tiles(u32 v, int count, Tile* tiles) const;
    void fetch_tiles(int slot, int count);
    void fetch_sprites(int line);
    u16 sprite_row_address(int sprite, int row) const;
    u64 sprite_row(int sprite, int row) const;
    void index_sprites();
    int next_overflow(int position);
    int overflow_dot(int line) const;
    int next_possible_hit(int position) const;
    void test_sprite_zero(int from, int to);
    void draw_plain_lines(int line, int count);
    void draw(int line, const u64* tiles, int from, int to);
    void overlay_sprites(u8* pixels) const;
    void sprites_changed() { sprites_indexed_ = false, overflow_known_from_ = kNowhere; }

    Board& board_;
    const Timing timing_;
    const int pre_render_line_;

    Dot time_ = 0;      // dots run so far
    int position_ = 0;  // the next dot to run: line * 341 + dot
    bool odd_frame_ = false;
    u8 control_ = 0, mask_ = 0, status_ = 0, oam_address_ = 0, read_buffer_ = 0;
    u8 latch_ = 0;                    // the data bus between CPU and PPU, which holds its last value
    std::array<u8, 8> latch_life_{};  // frames until each of its bits fades
    u16 v_ = 0, t_ = 0;               // yyy NN YYYYY XXXXX: fine y, nametable, coarse y, coarse x
    u8 fine_x_ = 0;
    bool second_write_ = false;
    std::array<u8, 32> palette_{};
    std::array<u8, 256> oam_{};

    // The rest is derived, or dead at the end of a frame, so snapshots leave it out.
    Dot quiet_until_ = 0;
    bool vblank_suppressed_ = false, short_line_ = false;
    u64 zero_pixels_ = 0;  // sprite 0's row on the line being drawn, while it can still hit
    int zero_x_ = 0;
    int overflow_known_from_ = kNowhere, overflow_at_ = kNowhere;
    int sprite_count_ = 0;
    bool sprites_indexed_ = false, colors_known_ = false;
    std::array<u8, 32> colors_{};  // palette RAM as displayed
    std::array<LineSprite, 8> sprites_{};
    std::array<u64, 34> tiles_{};
    std::array<u64, kHeight> sprites_on_line_{};  // one bit for each sprite
};

}  // namespace nes
