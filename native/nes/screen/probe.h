// Finds the sprites that answer to the pad: two copies of a console hold different buttons until they differ.
#pragma once

#include <memory>
#include <vector>

#include "nes/screen/sprites.h"

namespace nes {
class Console;
}

namespace nes::screen {

// How far a scroll has moved. With mirrored nametables, games need not keep the nametable's bit, so it is ignored.
inline int moved_x(int from, int to) { return ((to - from + 128) & 255) - 128; }
inline int moved_y(int from, int to) { return (to - from + 120 + 2 * kHeight) % kHeight - 120; }

struct Answer {
    bool moved = false;      // whether the buttons changed any sprite or the scroll
    Box box;                 // where the player was when they did; empty if that is not clear
    std::vector<int> looks;  // of its sprites, in both copies
};

class Probe {
public:
    // Frames to wait for a difference. Most games show one within four.
    static constexpr int kFrames = 12;

    explicit Probe(const Console& original);
    ~Probe();

    // It waits for sprites at `expected` to answer. If none do, it takes the largest of the first groups that did.
    Answer run(Console& original, u8 first_buttons, u8 second_buttons, const Box& expected);

private:
    struct Copy;
    std::unique_ptr<Copy> copies_[2];
    std::vector<u8> state_;
};

}  // namespace nes::screen
