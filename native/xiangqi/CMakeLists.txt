add_library(xiangqi STATIC board_graph.cpp chase.cpp game.cpp lookahead.cpp position.cpp shortlist.cpp tree.cpp
  nnue/learner.cpp nnue/network.cpp nnue/search.cpp nnue/self_play.cpp)
# Lets square roots be vectorised, and keeps the rounding the same with any instructions.
set_source_files_properties(nnue/learner.cpp PROPERTIES COMPILE_OPTIONS "-fno-math-errno;-fno-trapping-math;-ffp-contract=off")
target_link_libraries(xiangqi PUBLIC common)

if(NOT FCTUI_FUZZ)
  nanobind_add_module(xiangqi_native NOMINSIZE NB_SUPPRESS_WARNINGS module.cpp board_graph_bindings.cpp nnue/bindings.cpp)
  set_target_properties(xiangqi_native PROPERTIES OUTPUT_NAME _native)
  target_link_libraries(xiangqi_native PRIVATE xiangqi)
  install(TARGETS xiangqi_native LIBRARY DESTINATION fctui/xiangqi)
endif()
