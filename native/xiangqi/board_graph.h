// The graph of a batch of boards: an edge leads from each occupied square to each square that is in its sight.
//
// It knows the board's lines and which squares are occupied, but not which piece is where or how any moves.
#pragma once

#include <span>
#include <vector>

#include "xiangqi/geometry.h"

namespace xiangqi {

class BoardGraph {
public:
    // Screened: on a line, behind exactly one piece. The last two are only where an advisor or elephant can stand.
    enum EdgeKind { Up, Down, Sideways, Line, Screened, Leap, Diagonal, LongDiagonal, kKinds };
    // The floats of a vector. There is one for each square, and one for each piece and kind of edge.
    static constexpr int kWidth = 16;
    static constexpr float kNoEdgeLogit = -30;

    // `occupied` has 90 flags for each board. Pieces are numbered in that order.
    explicit BoardGraph(std::span<const bool> occupied);

    size_t boards() const { return boards_; }
    size_t pieces() const { return pieces_; }

    // Each sums the vectors at the other end of the edges. `weights`, if any, has one for each board and action.
    std::vector<float> sum_at_squares(const float* of_pieces, const float* weights) const;
    std::vector<float> sum_at_pieces(const float* of_squares, const float* weights) const;
    // Returns, for each board and action, the dot product of the vectors at both ends of its edge.
    std::vector<float> products(const float* of_pieces, const float* of_squares) const;

private:
    struct Edge {
        // The rows of its two vectors, and its board and action. An advisor or elephant across the river has none.
        int piece, square, action;
    };

    std::vector<float> sum(int Edge::*from, int Edge::*to, size_t rows, const float* vectors,
                           const float* weights) const;

    size_t boards_, pieces_ = 0;
    std::vector<Edge> edges_;
};

}  // namespace xiangqi
