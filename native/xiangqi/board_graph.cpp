#include "xiangqi/board_graph.h"

#include "xiangqi/actions.h"

namespace xiangqi {

BoardGraph::BoardGraph(std::span<const bool> occupied) : boards_(occupied.size() / kSquares) {
    constexpr EdgeKind kSteps[4] = {Up, Down, Sideways, Sideways};
    edges_.reserve(boards_ * 512);
    for (int board = 0; board < int(boards_); ++board) {
        const bool* taken = &occupied[board * kSquares];
        for (int from = 0; from < kSquares; ++from) {
            if (!taken[from]) continue;
            const int own = seen_by(from < kSquares / 2 ? Red : Black, from);
            const auto add = [&](EdgeKind kind, int to) {
                const bool is_action = kind < Diagonal || own == from;
                edges_.push_back({int(pieces_) * kKinds + kind, board * kSquares + to,
                                  is_action ? board * kActions + kActionTable.numbers[from][to] : -1});
            };
            for (int way = 0; way < 4; ++way) {
                EdgeKind kind = kSteps[way];
                for (const int to : kBoard.rays[from][way]) {
                    add(kind, to);
                    if (taken[to] && kind == Screened) break;
                    kind = taken[to] || kind == Screened ? Screened : Line;
                }
            }
            for (const auto [to, via] : kBoard.horse[from])
                if (!taken[via]) add(Leap, to);
            if (can_stand(Advisor, own))
                for (const int to : kBoard.advisor[from]) add(Diagonal, to);
            if (can_stand(Elephant, own))
                for (const auto [to, via] : kBoard.elephant[from])
                    if (!taken[via]) add(LongDiagonal, to);
            ++pieces_;
        }
    }
}

std::vector<float> BoardGraph::sum(int Edge::*from, int Edge::*to, size_t rows, const float* vectors,
                                   const float* weights) const {
    std::vector<float> sums(rows * kWidth);
    for (const Edge& edge : edges_) {
        const float weight = !weights ? 1 : edge.action < 0 ? 0 : weights[edge.action];
        float scaled[kWidth];  // a copy, which the compiler knows not to overlap the sums
        for (int i = 0; i < kWidth; ++i) scaled[i] = weight * vectors[size_t(edge.*from) * kWidth + i];
        for (int i = 0; i < kWidth; ++i) sums[size_t(edge.*to) * kWidth + i] += scaled[i];
    }
    return sums;
}

std::vector<float> BoardGraph::sum_at_squares(const float* of_pieces, const float* weights) const {
    return sum(&Edge::piece, &Edge::square, boards_ * kSquares, of_pieces, weights);
}

std::vector<float> BoardGraph::sum_at_pieces(const float* of_squares, const float* weights) const {
    return sum(&Edge::square, &Edge::piece, pieces_ * kKinds, of_squares, weights);
}

std::vector<float> BoardGraph::products(const float* of_pieces, const float* of_squares) const {
    std::vector<float> logits(boards_ * kActions, kNoEdgeLogit);
    for (const Edge& edge : edges_) {
        if (edge.action < 0) continue;
        const float *a = of_pieces + size_t(edge.piece) * kWidth, *b = of_squares + size_t(edge.square) * kWidth;
        float lanes[4] = {};
        for (int at = 0; at < kWidth; at += 4)
            for (int lane = 0; lane < 4; ++lane) lanes[lane] += a[at + lane] * b[at + lane];
        logits[edge.action] = (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]);
    }
    return logits;
}

}  // namespace xiangqi
