// Turns the RAM of a batch of consoles into progress, episode ends, reward terms and the tile or screen view.
#pragma once

#include <map>
#include <string>

#include "nes/rules/novelty.h"
#include "nes/rules/program.h"
#include "nes/rules/state.h"
#include "nes/rules/tile_view.h"
#include "nes/screen/view.h"

namespace nes::rules {

// What counts as progress: a value that rises or falls, frames played, the profile's reward, novelty, or the
// squares that the player has visited.
enum class Measure { rising, falling, time, reward, novelty, explore };

// An `int` is an instruction of the program.
struct Settings {
    std::map<std::string, int> values;  // has all of NES_RULES_VALUES
    i64 frame_skip;
    i64 step_limit;  // 0: none
    Measure measure;
    int measured;  // the value that rises or falls
    double scale;
    i64 max_step;
    StagnationSettings stagnation;
    std::string reward;
    std::vector<int> profile_terms;  // doubles
    std::vector<double> weights;     // of the reward's terms, and then of those of the profile's that are paid
    std::optional<TileView> tiles;
    std::optional<screen::View> screen;  // in place of `tiles`
};

// All that a later step depends on is in the public arrays. Different consoles may step on different threads.
class Rules {
public:
    // Throws std::invalid_argument or std::out_of_range if the settings do not fit the program.
    Rules(Program program, Settings settings, int count);

    int count() const { return int(states.size()); }
    size_t term_count() const { return settings_.weights.size(); }
    size_t history_size() const { return program_.history_size(); }
    size_t view_size() const {
        return settings_.tiles ? settings_.tiles->size() : settings_.screen ? settings_.screen->size() : 0;
    }

    void check_row_size(size_t size) const { program_.check_row_size(size); }

    void restart(int console, const u8* ram, const std::optional<Bookmark>& bookmark);
    void step(int console, const u8* ram, bool jammed);

    // These have a row for each console.
    std::vector<State> states;
    std::vector<i64> before, now;  // see Memory
    std::vector<Novelty> novelty;  // empty unless the measure is novelty or explore
    std::vector<float> views;

    std::vector<double> terms;  // the last step's, weighted; a row for each term

    std::vector<const u8*> cartridge_ram;          // each console's, for Memory; null until an emulator provides it
    std::vector<const screen::Tracker*> trackers;  // likewise, for the screen view

private:
    void read_values(State& state, const Program::Results& results) const;
    void update_measure(State& state, const Program::Results& results) const;
    void update_view(int console, const Program::Results& results, bool fill);
    void update_ends(State& state, bool jammed) const;

    const Program program_;
    const Settings settings_;
    const RewardProfile& reward_;
    std::vector<int> values_;  // in the order of NES_RULES_VALUES
    Program::Plan plan_;
};

}  // namespace nes::rules
