// The real rules as a search's model of one game. Nodes are numbered as `Tree` numbers them.
#pragma once

#include "xiangqi/game.h"

namespace xiangqi {

using Actions = Few<int16_t, kMaxMoves>;

class Lookahead {
public:
    explicit Lookahead(const Game& game) : game_(game.branch()), nodes_{{0, {}}} {}

    // Adds the node that `action` leads to. False if there is no such parent, or the action cannot be its.
    bool extend(int parent, int action);
    // Describes the newest node, which has no actions if the game ends there. Returns the reward for reaching it.
    // A root has no action that loses by perpetual check or chase, unless all do: a learned model could not tell.
    int describe(int frames, uint8_t* observation, Actions& actions);

private:
    struct Node {
        int parent;
        Move move;
    };

    void go_to(int node);
    bool loses_by_repeating(Move move);

    Game game_;
    std::vector<Node> nodes_;
    int depth_ = 0;
};

}  // namespace xiangqi
