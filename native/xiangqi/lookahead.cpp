#include "xiangqi/lookahead.h"

#include "xiangqi/actions.h"

namespace xiangqi {

void Lookahead::go_to(int node) {
    if (node == 0) {
        for (; depth_ > 0; --depth_) game_.undo();
        return;
    }
    go_to(nodes_[node].parent);
    game_.play(nodes_[node].move);
    ++depth_;
}

bool Lookahead::extend(int parent, int action) {
    if (parent < 0 || parent >= int(nodes_.size()) || action < 0 || action >= kActions) return false;
    go_to(parent);
    const Position& position = game_.position();
    const Move move = move_of(action, position.mover());
    // The tree only hands back actions that `describe` gave it; this much keeps any other from doing harm.
    const Piece piece = position[move.from];
    if (!belongs_to(piece, position.mover()) || kind_of(position[move.to]) == General ||
        !can_stand(kind_of(piece), seen_by(position.mover(), move.to)))
        return false;
    nodes_.push_back({parent, move});
    game_.play(move);
    ++depth_;
    return true;
}

// With `can_move`, only a repetition gives a reward. The reply may be what completes it.
bool Lookahead::loses_by_repeating(Move move) {
    game_.play(move);
    bool loses = game_.outcome(true).reward < 0;
    if (game_.has_recurred() || game_.position().in_check())
        for (const Move reply : game_.position().legal()) {
            game_.play(reply);
            loses |= game_.outcome(true).reward > 0;
            game_.undo();
        }
    game_.undo();
    return loses;
}

int Lookahead::describe(int frames, uint8_t* observation, Actions& actions) {
    game_.observe(frames, observation);
    const Moves moves = game_.position().legal();
    // The root is searched whatever our rules say of it: a GUI may have others.
    const Outcome result = depth_ == 0 ? Outcome{} : game_.outcome(moves.size > 0);
    actions.size = 0;
    if (result.ending != Ending::None) return result.reward;
    const Side mover = game_.position().mover();
    for (const Move move : moves)
        if (depth_ > 0 || !loses_by_repeating(move)) actions.add(action_of(move, mover));
    if (actions.size == 0)
        for (const Move move : moves) actions.add(action_of(move, mover));
    return 0;
}

}  // namespace xiangqi
