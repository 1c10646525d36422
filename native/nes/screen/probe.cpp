#include "nes/screen/probe.h"

#include <bit>
#include <cstdlib>

#include "nes/console.h"

namespace nes::screen {

struct Probe::Copy {
    explicit Copy(const Console& original) : console(original.rom, original.bus.timing, ram, original.translator) {
        console.bus.ppu.field_finder = &finder;
    }

    void run_frame(u8 buttons) {
        finder.begin_frame();
        console.bus.controllers.hold(buttons, 0);
        console.cpu.run_frame();
        sprites.read(console.bus.ppu.oam(), finder.field());
    }

    u8 ram[kRamSize];
    FieldFinder finder;
    Sprites sprites;
    Console console;
};

namespace {

constexpr int kLargestPlayer = 64;

// Returns the sprites of `own` that `other` has too, once they are moved by (dx, dy).
u64 shared(const Sprites& own, const Sprites& other, int dx, int dy) {
    return own.where([&](const Sprite& a) {
        return std::ranges::any_of(other, [&](const Sprite& b) {
            return a.box.left + dx == b.box.left && a.box.top + dy == b.box.top && a.tile == b.tile &&
                   a.attributes == b.attributes;
        });
    });
}

// Returns the group in `set` with the highest score, or 0.
template <class Score>
u64 best_group(const Sprites& sprites, u64 set, Score score) {
    u64 best = 0;
    while (set) {
        const u64 group = sprites.take_group(set);
        const Box box = sprites.box(group);
        if (std::max(box.width(), box.height()) <= kLargestPlayer && (!best || score(group) > score(best)))
            best = group;
    }
    return best;
}

}  // namespace

Probe::Probe(const Console& original) : copies_{std::make_unique<Copy>(original), std::make_unique<Copy>(original)} {}

Probe::~Probe() = default;

Answer Probe::run(Console& original, u8 first_buttons, u8 second_buttons, const Box& expected) {
    Copy &first = *copies_[0], &second = *copies_[1];
    state_.clear();
    original.write_chips(state_);
    first.console.read_state(state_);
    second.console.read_state(state_);

    Answer answer;
    const Sprites &a = first.sprites, &b = second.sprites;
    for (int frame = 0; frame < kFrames; ++frame) {
        first.run_frame(first_buttons);
        second.run_frame(second_buttons);
        const Field &field = first.finder.field(), &other = second.finder.field();
        if (field.empty() || other.empty()) continue;
        const int dx = moved_x(other.x, field.x), dy = moved_y(other.y, field.y);
        const bool scrolled = dx || dy;
        if (!scrolled && first.console.bus.ppu.oam() == second.console.bus.ppu.oam()) continue;

        // If the cameras differ, what ignores the pad keeps its place in the level, and a status display on the screen.
        const u64 all = a.where([](const Sprite&) { return true; });
        const u64 on_screen = shared(a, b, 0, 0), in_level = scrolled ? shared(a, b, dx, dy) : on_screen;
        u64 differing = all & ~on_screen & ~in_level;
        answer.moved |= scrolled || differing;
        if (scrolled) {
            // A player that the camera follows keeps its place on the screen too, but away from the edges.
            differing |= on_screen & ~in_level & a.where([](const Sprite& sprite) {
                return std::abs(sprite.box.x() - kWidth / 2) < 80 && std::abs(sprite.box.y() - 136) < 88;
            });
        }
        const u64 group = best_group(a, differing, [&](u64 each) {
            const bool is_expected = !expected.empty() && a.box(each).gap(expected) < 8;
            return is_expected * 128 + bool(each & ~on_screen) * 64 + std::popcount(each);
        });
        if (!group) continue;

        answer.box = a.box(group);
        const auto note = [&](const Sprite& sprite) { answer.looks.push_back(sprite.look()); };
        a.each(group, note);
        const u64 beside = b.where([&](const Sprite& sprite) { return sprite.box.gap(answer.box) < -3; });
        b.each(beside & ~shared(b, a, -dx, -dy), note);
        break;
    }
    return answer;
}

}  // namespace nes::screen
