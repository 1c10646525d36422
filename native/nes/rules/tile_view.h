// The `tiles` and `tiles_place` observations. fctui/nes/env/observations/tiles.py describes their layouts.
#pragma once

#include <optional>

#include "nes/rules/program.h"
#include "nes/rules/state.h"

namespace nes::rules {

// An `int` that is not a size or a place in the grid is an instruction of the program.
struct TileView {
    struct Things {
        int present, x, y;
        bool solid;
    };
    struct Grid {
        int rows, columns, player_row, player_column;
        int blocks;
        std::array<float, 256> meaning;  // by block number
        std::vector<Things> things;
    };

    std::optional<Grid> grid;
    std::vector<int> features;  // doubles
    int stack;
    bool with_place = false;

    static constexpr double kLimit = 4;

    // Returns the instructions that it reads. Throws unless they exist and have the right sizes.
    std::vector<int> checked_inputs(const Program& program) const;
    size_t size() const;
    // Pushes a step onto the stack in `view`, or with `fill` writes it to every slot.
    void update(const Program::Results& results, const State& state, bool fill, float* view) const;

private:
    size_t cells() const { return grid ? grid->rows * grid->columns : 0; }
    size_t step_size() const;
};

}  // namespace nes::rules
