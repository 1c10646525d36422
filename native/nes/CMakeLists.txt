set(rules_sources
  rules/program.cpp rules/progress.cpp rules/rewards.cpp rules/rules.cpp rules/stagnation.cpp rules/tile_view.cpp
  screen/view.cpp)
# A profile's numbers may overflow, and a fused multiply-add would change the last bit of a reward.
set_source_files_properties(${rules_sources} PROPERTIES COMPILE_OPTIONS "-fwrapv;-ffp-contract=off")

add_library(nes STATIC
  archive.cpp bus.cpp console.cpp rom.cpp
  apu/apu.cpp apu/synth.cpp
  batch/batch.cpp
  boards/board.cpp
  cpu/cpu.cpp cpu/cpu_fast.cpp cpu/decoder.cpp
  jit/translator.cpp
  ppu/kernels.cpp ppu/kernels_avx2.cpp ppu/picture.cpp ppu/ppu.cpp ppu/ppu_render.cpp
  screen/probe.cpp screen/tracker.cpp
  ${rules_sources})
target_link_libraries(nes PUBLIC common)

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # These passes would merge the handlers' jumps, or move the 6502's registers into vectors.
  set_source_files_properties(cpu/cpu_fast.cpp PROPERTIES
    COMPILE_OPTIONS "-fno-gcse;-fno-crossjumping;-fno-tree-vectorize;-fno-tree-slp-vectorize")
endif()

if(NOT FCTUI_FUZZ)
  add_library(learn STATIC learn/inference.cpp learn/matmul.cpp learn/mlp.cpp learn/ppo.cpp)
  target_link_libraries(learn PUBLIC common)
  # These let the compiler fuse multiply-adds, and vectorise loops that have a square root or a comparison.
  target_compile_options(learn PRIVATE -ffp-contract=fast -fno-math-errno -fno-trapping-math)

  nanobind_add_module(_native NB_SUPPRESS_WARNINGS module.cpp learn/bindings.cpp rules/bindings.cpp)
  target_link_libraries(_native PRIVATE learn nes)
  install(TARGETS _native LIBRARY DESTINATION fctui/nes)
endif()
