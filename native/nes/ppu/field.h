// The play field: the tallest band of a frame that has one scroll. A status bar is a shorter band.
#pragma once

#include "nes/boards/board.h"

namespace nes {

struct Field {
    int top = 0, bottom = 0;               // lines; equal if the frame showed no background
    int x = 0, y = 0;                      // where the screen's corner is in the four nametables, which are 512 by 480
    int tile_table = 0, sprite_table = 0;  // pattern addresses
    bool tall_sprites = false, shows_sprites = false;
    PpuMap map;  // as it was in this band, since games switch banks and mirroring for a status bar

    bool empty() const { return top == bottom; }

    // The aligned square of 16 pixels at a place on the screen, or just off it.
    struct Square {
        std::array<u8, 4> tiles;
        int palette;
    };
    Square square_at(int screen_x, int screen_y) const {
        const unsigned column = (x + screen_x) >> 4 & 31, line = unsigned(y + screen_y + 2 * kHeight) % (2 * kHeight);
        const unsigned down = line % kHeight / 16, across = column % 16;
        const u8* table = map.nametable[line / kHeight * 2 + column / 16];
        const u8* first = table + down * 64 + across * 2;
        const int attributes = table[0x3C0 + down / 2 * 8 + across / 2];
        return {{first[0], first[1], first[32], first[33]}, attributes >> (down % 2 * 4 + across % 2 * 2) & 3};
    }

    // The 16 bytes of a pattern.
    const u8* pattern(int address) const { return map.pattern[address >> 10] + (address & 0x3FF); }
};

// Collects the stretches of a frame between accesses to the PPU, and keeps the tallest band.
class FieldFinder {
public:
    void begin_frame() { *this = {}; }
    const Field& field() const { return tallest_; }

    void add(const Field& stretch) {
        const bool continues = stretch.x == band_.x && stretch.y == band_.y && stretch.top <= band_.bottom + 1;
        const int top = continues && !band_.empty() ? band_.top : stretch.top;
        if (!continues || stretch.bottom - stretch.top > longest_)
            band_ = stretch, longest_ = stretch.bottom - stretch.top;
        band_.top = top, band_.bottom = stretch.bottom;
        if (band_.bottom - band_.top > tallest_.bottom - tallest_.top) tallest_ = band_;
    }

private:
    Field band_, tallest_;
    int longest_ = 0;  // of the band's stretches, in lines; that one gives the band its banks
};

}  // namespace nes
