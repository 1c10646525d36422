// A position with its past: how a game ends, and what a network sees of it.
#pragma once

#include <vector>

#include "xiangqi/position.h"

namespace xiangqi {

enum class Ending : uint8_t {
    None,
    Checkmate,
    NoAttackers,
    Stalemate,
    PerpetualCheck,
    PerpetualChase,
    Repetition,
    NoCapture,
    PlyLimit
};

struct Outcome {
    Ending ending = Ending::None;
    // For the side that has just moved.
    int reward = 0;
};

// Plies without a capture that draw a game.
constexpr int kQuietLimit = 120;
constexpr int kMaxFrames = 4;
constexpr int observation_size(int frames) { return frames * kSquares + 1; }

class Game {
public:
    struct State {
        Position position;
        int quiet_plies;
        bool in_check;
        Move last_move;
    };

    Game(const Position& start, int quiet_plies, int ply_limit);

    const Position& position() const { return past_.back().position; }
    int ply() const { return forgotten_ + int(past_.size()) - 1; }
    // Since the last capture.
    int quiet_plies() const { return past_.back().quiet_plies; }

    // The plies that are known and came after the last capture. `ago` reaches at least that far.
    int reversible_plies() const;
    const State& ago(int plies) const { return past_[past_.size() - 1 - plies]; }

    // The move must be legal.
    void play(Move move);
    void undo() { past_.pop_back(); }
    // A copy with only as much of the past as can still matter.
    Game branch() const;

    // If false, a perpetual chase is a repetition like any other.
    bool chase_loses = true;

    Outcome outcome(bool can_move) const;
    // Whether the present position has occurred before.
    bool has_recurred() const;
    // The last `frames` boards, oldest first, turned to the mover, whose pieces become 1 to 7. Then 1 for Red.
    void observe(int frames, uint8_t* out) const;

private:
    Game() = default;
    bool checks_perpetually(int plies_ago) const;
    Outcome judge_repetition(int plies) const;

    std::vector<State> past_;
    int forgotten_ = 0, ply_limit_ = 0;
};

}  // namespace xiangqi
