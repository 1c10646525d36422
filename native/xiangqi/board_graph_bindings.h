#pragma once

#include <nanobind/nanobind.h>

namespace xiangqi {

void bind_board_graph(nanobind::module_& module);

}  // namespace xiangqi
