#include "xiangqi/game.h"

#include <algorithm>

#include "xiangqi/chase.h"

namespace xiangqi {
namespace {

constexpr int kRepetitions = 4, kPerpetualChecks = 4;

}  // namespace

Game::Game(const Position& start, int quiet_plies, int ply_limit)
    : past_{{start, quiet_plies, start.in_check(), {}}}, ply_limit_(ply_limit) {}

void Game::play(Move move) {
    Position next = position();
    const int quiet = next[move.to] == Empty ? quiet_plies() + 1 : 0;
    next.play(move);
    past_.push_back({next, quiet, next.in_check(), move});
}

int Game::reversible_plies() const { return std::min(quiet_plies(), int(past_.size()) - 1); }

Game Game::branch() const {
    const int kept = std::min(std::max(reversible_plies() + 1, kMaxFrames), int(past_.size()));
    Game copy;
    copy.past_.reserve(kept + 16);
    copy.past_.assign(past_.end() - kept, past_.end());
    copy.forgotten_ = ply() + 1 - kept;
    copy.ply_limit_ = ply_limit_;
    copy.chase_loses = chase_loses;
    return copy;
}

// Of the side whose latest move led to the position `plies_ago`, which is 0 or 1.
bool Game::checks_perpetually(int plies_ago) const {
    int checks = 0;
    while (plies_ago + 2 * checks < reversible_plies() && ago(plies_ago + 2 * checks).in_check) ++checks;
    if (checks < kPerpetualChecks) return false;
    bool repeated = false, mutual = true;
    for (int plies = 0; plies <= plies_ago + 2 * (checks - 1); ++plies) {
        repeated |= plies > 0 && ago(plies).position.hash() == position().hash();
        mutual &= ago(plies).in_check;
    }
    return repeated && !mutual;
}

// The last `plies` plies have led back to the position in which they began.
Outcome Game::judge_repetition(int plies) const {
    std::vector<Move> moves;
    while (plies-- > 0) moves.push_back(ago(plies).last_move);
    const auto chaser = chase_loses ? perpetual_chaser(position(), moves) : std::nullopt;
    if (!chaser) return {Ending::Repetition, 0};
    return {Ending::PerpetualChase, *chaser == position().mover() ? 1 : -1};
}

Outcome Game::outcome(bool can_move) const {
    if (!can_move && ago(0).in_check) return {Ending::Checkmate, 1};
    if (!position().has_attackers()) return {Ending::NoAttackers, 0};
    if (!can_move) return {Ending::Stalemate, 1};
    if (checks_perpetually(0)) return {Ending::PerpetualCheck, -1};
    if (checks_perpetually(1)) return {Ending::PerpetualCheck, 1};
    int occurrences = 1;
    for (int plies = 4, last = reversible_plies(); plies <= last; plies += 2)
        if (ago(plies).position.hash() == position().hash() && ++occurrences == kRepetitions)
            return judge_repetition(plies);
    if (quiet_plies() >= kQuietLimit) return {Ending::NoCapture, 0};
    if (ply() >= ply_limit_) return {Ending::PlyLimit, 0};
    return {};
}

bool Game::has_recurred() const {
    for (int plies = 4, last = reversible_plies(); plies <= last; plies += 2)
        if (ago(plies).position.hash() == position().hash()) return true;
    return false;
}

void Game::observe(int frames, uint8_t* out) const {
    const bool red = position().mover() == Red;
    const auto swap_sides = [](Piece piece) { return Piece(piece > 7 ? piece - 7 : piece > 0 ? piece + 7 : 0); };
    for (int plies = frames - 1; plies >= 0; --plies) {
        const auto& squares = ago(std::min(plies, int(past_.size()) - 1)).position.squares();
        out = red ? std::copy(squares.begin(), squares.end(), out)
                  : std::transform(squares.rbegin(), squares.rend(), out, swap_sides);
    }
    *out = red;
}

}  // namespace xiangqi
