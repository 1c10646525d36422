// The `screen` observation. fctui/nes/env/observations/screen.py describes its layout.
#pragma once

#include "nes/screen/tracker.h"

namespace nes::screen {

class View {
public:
    static constexpr int kRows = 13, kColumns = 12, kPlanes = 5;

    // Throws std::invalid_argument unless the player's cell is in the grid, and the stack of a usable size.
    View(int player_row, int player_column, int stack);

    size_t size() const;
    // Pushes a step onto the stack in `view`, or with `fill` writes it to every slot.
    void update(const Tracker& tracker, bool holds_a, bool fill, float* view) const;

private:
    int player_row_, player_column_, stack_;
};

}  // namespace nes::screen
