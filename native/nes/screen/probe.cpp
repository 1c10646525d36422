#include "nes/screen/probe.h"

#include <bit>
#include <cstdlib>
#include <utility>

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

// Returns the sprites of `own` that `other` has too, once they are moved by (dx, dy), give or take `slack`.
u64 shared(const Sprites& own, const Sprites& other, int dx, int dy, int slack = 0) {
    return own.where([&](const Sprite& a) {
        return std::ranges::any_of(other, [&](const Sprite& b) {
            return a.tile == b.tile && a.attributes == b.attributes &&
                   std::abs(a.box.left + dx - b.box.left) <= slack && std::abs(a.box.top + dy - b.box.top) <= slack;
        });
    });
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
    int dx = 0, dy = 0;  // how far the first camera is from the second
    for (int frame = 0; frame < kFrames; ++frame) {
        first.run_frame(first_buttons);
        second.run_frame(second_buttons);
        const Field &field = first.finder.field(), &other = second.finder.field();
        if (field.empty() || other.empty()) continue;
        const int last_dx = std::exchange(dx, moved_x(other.x, field.x)),
                  last_dy = std::exchange(dy, moved_y(other.y, field.y));
        const bool scrolled = dx || dy;
        if (!scrolled && first.console.bus.ppu.oam() == second.console.bus.ppu.oam()) continue;

        // What ignores the pad keeps its place in the level or, like a status display, on the screen. Sprites may be a
        // frame ahead of the scroll or behind it, so the first difference does not count.
        const int slack = 1 + std::max(std::abs(dx - last_dx), std::abs(dy - last_dy));
        const u64 all = a.where([](const Sprite&) { return true; });
        const u64 on_screen = shared(a, b, 0, 0), in_level = scrolled ? shared(a, b, dx, dy, slack) : on_screen;
        u64 differing = all & ~on_screen & ~in_level;
        const bool is_first_difference = !answer.moved;
        answer.moved |= scrolled || differing;
        // A player that the camera follows keeps its place on the screen too, but near the middle.
        differing |= on_screen & ~in_level & a.where([](const Sprite& sprite) {
            return std::abs(sprite.box.x() - kWidth / 2) < 80 && std::abs(sprite.box.y() - 128) < 72;
        });
        const auto is_expected = [&](const Box& box) { return !expected.empty() && box.gap(expected) < 8; };
        const u64 group = a.best_group(differing, [&](u64 each, const Box& box) {
            if (std::max(box.width(), box.height()) > kLargestPlayer) return kNoScore;
            return is_expected(box) * 128 + bool(each & ~on_screen) * 64 + std::popcount(each);
        });
        if (!group || is_first_difference) continue;
        const bool is_confirmed = is_expected(a.box(group));
        if (!is_confirmed && !answer.box.empty()) continue;

        answer.box = a.box(group);
        answer.looks.clear();
        const auto note = [&](const Sprite& sprite) { answer.looks.push_back(sprite.look()); };
        a.each(group, note);
        const u64 beside = b.where([&](const Sprite& sprite) { return sprite.box.gap(answer.box) < -3; });
        b.each(beside & ~shared(b, a, -dx, -dy, scrolled ? slack : 0), note);
        if (is_confirmed || expected.empty()) break;
    }
    return answer;
}

}  // namespace nes::screen
