#include "xiangqi/board_graph_bindings.h"

#include <nanobind/stl/optional.h>

#include "common/bindings.h"
#include "xiangqi/actions.h"
#include "xiangqi/board_graph.h"

namespace nb = nanobind;
using namespace nb::literals;
using namespace common;

namespace xiangqi {
namespace {

template <class T>
using Table = nb::ndarray<const T, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
using Weights = std::optional<Table<float>>;

constexpr size_t kWidth = BoardGraph::kWidth, kPieceWidth = BoardGraph::kKinds * kWidth;
// Keeps every index within an int.
constexpr size_t kMaxBoards = 1 << 19;

const float* checked(const Table<float>& table, size_t rows, size_t columns) {
    require(table.shape(0) == rows && table.shape(1) == columns, "an array does not fit the graph");
    return table.data();
}

const float* of_pieces(const BoardGraph& graph, const Table<float>& table) {
    return checked(table, graph.pieces(), kPieceWidth);
}

const float* of_squares(const BoardGraph& graph, const Table<float>& table) {
    return checked(table, graph.boards() * kSquares, kWidth);
}

const float* of_actions(const BoardGraph& graph, const Weights& weights) {
    return weights ? checked(*weights, graph.boards(), kActions) : nullptr;
}

}  // namespace

void bind_board_graph(nb::module_& module) {
    module.attr("EDGE_KINDS") = int(BoardGraph::kKinds);
    module.attr("EDGE_WIDTH") = kWidth;
    nb::class_<BoardGraph>(module, "BoardGraph")
        .def("__init__",
             [](BoardGraph* self, Table<bool> occupied) {
                 require(occupied.shape(0) <= kMaxBoards && occupied.shape(1) == kSquares,
                         "too many boards, or not 90 squares");
                 new (self) BoardGraph({occupied.data(), occupied.size()});
             })
        .def(
            "sum_at_squares",
            [](const BoardGraph& graph, Table<float> pieces, Weights weights) {
                return to_array(graph.sum_at_squares(of_pieces(graph, pieces), of_actions(graph, weights)),
                                {graph.boards() * kSquares, kWidth});
            },
            "pieces"_a, "weights"_a = nb::none())
        .def(
            "sum_at_pieces",
            [](const BoardGraph& graph, Table<float> squares, Weights weights) {
                return to_array(graph.sum_at_pieces(of_squares(graph, squares), of_actions(graph, weights)),
                                {graph.pieces(), kPieceWidth});
            },
            "squares"_a, "weights"_a = nb::none())
        .def("products", [](const BoardGraph& graph, Table<float> pieces, Table<float> squares) {
            return to_array(graph.products(of_pieces(graph, pieces), of_squares(graph, squares)),
                            {graph.boards(), kActions});
        });
}

}  // namespace xiangqi
