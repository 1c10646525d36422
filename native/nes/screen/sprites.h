// The sprites that a frame showed, and boxes around groups of them.
// https://www.nesdev.org/wiki/PPU_OAM
#pragma once

#include <algorithm>
#include <cstring>

#include "nes/ppu/field.h"

namespace nes::screen {

// On the screen. `right` and `bottom` are just outside.
struct Box {
    int left = 0, top = 0, right = 0, bottom = 0;

    bool empty() const { return left == right; }
    int width() const { return right - left; }
    int height() const { return bottom - top; }
    int x() const { return (left + right) / 2; }
    int y() const { return (top + bottom) / 2; }
    // The pixels between two boxes: 0 if they touch, negative if they overlap.
    int gap(const Box& other) const {
        return std::max({left - other.right, other.left - right, top - other.bottom, other.top - bottom});
    }
    void add(const Box& other) {
        *this = empty() ? other
                        : Box{std::min(left, other.left), std::min(top, other.top), std::max(right, other.right),
                              std::max(bottom, other.bottom)};
    }
};

struct Sprite {
    Box box;
    u8 tile, attributes;
    const u8* pattern;  // of a tall sprite, both halves

    int palette() const { return attributes & 3; }
    // Tile and palette as one number below kLooks.
    int look() const { return palette() << 8 | tile; }
};

constexpr int kLooks = 1024;
constexpr int kNoScore = -(1 << 30);

inline bool is_transparent(const u8* pattern) {
    static constexpr u8 kZeros[16] = {};
    return std::memcmp(pattern, kZeros, sizeof kZeros) == 0;
}

// Leaves out those that are off the screen or wholly transparent. Nothing may rely on their order, which games shuffle.
class Sprites {
public:
    void read(const std::array<u8, 256>& oam, const Field& field) {
        count_ = 0;
        if (field.empty() || !field.shows_sprites) return;
        const bool tall = field.tall_sprites;
        for (const u8* entry = oam.data(); entry < oam.data() + oam.size(); entry += 4) {
            const int top = entry[0] + 1, tile = entry[1], left = entry[3];
            if (top >= kHeight) continue;
            const u8* pattern =
                field.pattern(tall ? (tile & 1) << 12 | (tile & 0xFE) << 4 : field.sprite_table | tile << 4);
            if (is_transparent(pattern) && (!tall || is_transparent(pattern + 16))) continue;
            sprites_[count_++] = {{left, top, left + 8, top + (tall ? 16 : 8)}, u8(tile), entry[2], pattern};
        }
    }

    void clear() { count_ = 0; }
    const Sprite* begin() const { return sprites_.data(); }
    const Sprite* end() const { return begin() + count_; }

    // A set of these sprites has a bit for each.
    template <class Test>
    u64 where(Test test) const {
        u64 set = 0;
        for (int i = 0; i < count_; ++i) set |= u64{test(sprites_[i])} << i;
        return set;
    }

    template <class Action>
    void each(u64 set, Action action) const {
        for (; set; set &= set - 1) action(sprites_[__builtin_ctzll(set)]);
    }

    Box box(u64 set) const {
        Box all;
        each(set, [&](const Sprite& sprite) { all.add(sprite.box); });
        return all;
    }

    // Removes from `set` one group of sprites that touch each other, and returns it.
    u64 take_group(u64& set) const {
        u64 group = 0;
        for (u64 open = set & -set; open; open &= ~group) {
            const Box& box = sprites_[__builtin_ctzll(open)].box;
            group |= open & -open;
            set &= ~open;
            for (u64 rest = set; rest; rest &= rest - 1)
                if (box.gap(sprites_[__builtin_ctzll(rest)].box) <= 0) open |= rest & -rest;
        }
        return group;
    }

    // Returns the group in `set` with the highest score(group, box), or 0 if all have kNoScore.
    template <class Score>
    u64 best_group(u64 set, Score score) const {
        u64 best = 0;
        for (int highest = kNoScore; set;) {
            const u64 group = take_group(set);
            if (const int own = score(group, box(group)); own > highest) best = group, highest = own;
        }
        return best;
    }

private:
    std::array<Sprite, 64> sprites_;
    int count_ = 0;
};

}  // namespace nes::screen
