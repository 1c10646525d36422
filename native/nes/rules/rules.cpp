#include "nes/rules/rules.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace nes::rules {
namespace {

constexpr double kNewValuesPerPixel = 4;
constexpr int kSquareBits = 5, kSquarePixels = 1 << kSquareBits;

const RewardProfile& reward_named(const std::string& name) {
    for (const RewardProfile& profile : reward_profiles())
        if (profile.name == name) return profile;
    throw std::invalid_argument("there is no reward profile " + name);
}

// Returns whether the player is in a square for the first time.
bool visit(Novelty& seen, const State& s) {
    return s.playing && seen.see_place(s.scene, s.x >> kSquareBits, s.y >> kSquareBits);
}

// A division by zero in a profile's reward gives 0.
double finite(i64 bits) { return std::isfinite(as_real(bits)) ? as_real(bits) : 0; }

}  // namespace

Rules::Rules(Program program, Settings settings, int count)
    : program_(std::move(program)), settings_(std::move(settings)), reward_(reward_named(settings_.reward)) {
    if (count < 1) throw std::invalid_argument("count must be at least 1");
    if (term_count() < reward_.terms.size() || term_count() > reward_.terms.size() + settings_.profile_terms.size())
        throw std::invalid_argument("there must be one weight for each term");

#define X(type, name) values_.push_back(settings_.values.at(#name));
    NES_RULES_VALUES(X)
#undef X
    std::vector<int> outputs = settings_.tiles ? settings_.tiles->checked_inputs(program_) : std::vector<int>{};
    outputs.insert(outputs.end(), values_.begin(), values_.end());
    outputs.insert(outputs.end(), settings_.profile_terms.begin(), settings_.profile_terms.end());
    outputs.push_back(settings_.measured);
    plan_ = program_.plan(outputs, true);

    states.resize(count);
    cartridge_ram.resize(count);
    trackers.resize(count);
    for (State& state : states) state.limit = settings_.stagnation.frames;
    before.resize(count * history_size());
    now.resize(count * history_size());
    if (settings_.measure == Measure::novelty || settings_.measure == Measure::explore) novelty.resize(count);
    views.resize(count * view_size());
    terms.resize(count * term_count());
}

void Rules::restart(int console, const u8* ram, const std::optional<Bookmark>& bookmark) {
    State& s = states.at(console);
    const size_t history = console * history_size();
    const Program::Results results = program_.run(plan_, {ram, nullptr, now.data() + history, cartridge_ram[console]});
    std::copy_n(now.begin() + history, history_size(), before.begin() + history);
    read_values(s, results);

    s.steps = 0;
    s.total = 0;
    s.edge = results[settings_.measured] | 255;
    if (settings_.measure == Measure::novelty) novelty[console].restart(ram);
    if (settings_.measure == Measure::explore) novelty[console].forget(), visit(novelty[console], s);
    update_measure(s, results);
    restart_progress(s);
    if (bookmark) continue_progress(s, *bookmark, settings_.max_step, settings_.measure == Measure::rising);
    restart_stagnation(s);
    restart_reward(s);
    update_view(console, results, true);
}

void Rules::step(int console, const u8* ram, bool jammed) {
    State& s = states[console];
    const size_t history = console * history_size();
    std::copy_n(now.begin() + history, history_size(), before.begin() + history);
    const Program::Results results =
        program_.run(plan_, {ram, before.data() + history, now.data() + history, cartridge_ram[console]});
    read_values(s, results);

    ++s.steps;
    if (settings_.measure == Measure::novelty) s.total += novelty[console].new_values(ram);
    // Progress ignores a gain in the step that enters a scene, so that square is counted a step later.
    if (settings_.measure == Measure::explore && s.scene == s.last_scene && visit(novelty[console], s))
        s.total += kSquarePixels;
    if (settings_.measure == Measure::time && s.playing) s.total += double(settings_.frame_skip);
    if (settings_.measure == Measure::reward) {
        double sum = 0;
        for (const int term : settings_.profile_terms) sum += finite(results[term]);
        s.total += sum;
    }
    update_measure(s, results);
    update_progress(s, settings_.max_step);
    update_stagnation(s, settings_.stagnation, settings_.frame_skip);
    update_ends(s, jammed);

    double own[kMaxRewardTerms];
    reward_.compute(s, own);
    for (size_t term = 0, owned = reward_.terms.size(); term < term_count(); ++term) {
        const double value = term < owned ? own[term] : finite(results[settings_.profile_terms[term - owned]]);
        terms[term * count() + console] = value * settings_.weights[term];
    }
    update_view(console, results, false);
}

void Rules::read_values(State& s, const Program::Results& results) const {
    const int* value = values_.data();
#define X(type, name) s.name = type(results[*value++]);
    NES_RULES_VALUES(X)
#undef X
}

void Rules::update_measure(State& s, const Program::Results& results) const {
    const double scale = settings_.scale;
    const auto scaled = [&](i64 value) { return scale == 1 ? value : to_integer(double(value) * scale); };
    switch (settings_.measure) {
        case Measure::rising: s.measure = scaled(results[settings_.measured]); break;
        // Leftwards and upwards are measured from the far side of the 256 pixels where play began.
        case Measure::falling: s.measure = scaled(s.edge - results[settings_.measured]); break;
        case Measure::novelty: s.measure = to_integer(std::floor(s.total / kNewValuesPerPixel) * scale); break;
        case Measure::explore:
        case Measure::time:
        case Measure::reward: s.measure = to_integer(s.total * scale); break;
    }
}

void Rules::update_view(int console, const Program::Results& results, bool fill) {
    float* const view = views.data() + console * view_size();
    if (settings_.tiles) settings_.tiles->update(results, states[console], fill, view);
    else if (settings_.screen && trackers[console])
        settings_.screen->update(*trackers[console], states[console].holds_a, fill, view);
}

void Rules::update_ends(State& s, bool jammed) const {
    s.ended_clear = s.clear || s.left_level;
    s.ended_death = !s.ended_clear && (s.death || jammed);
    s.terminated = s.ended_clear || s.ended_death;
    s.ended_stagnation = s.fired = s.fired && !s.terminated;
    s.ended_time_limit = !s.terminated && !s.fired && settings_.step_limit > 0 && s.steps >= settings_.step_limit;
    s.truncated = s.ended_stagnation || s.ended_time_limit;
}

}  // namespace nes::rules
