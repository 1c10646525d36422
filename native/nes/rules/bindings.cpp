#include "nes/rules/bindings.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <type_traits>

#include "common/bindings.h"

namespace nes::rules {
namespace {

namespace nb = nanobind;
using namespace nb::literals;
using common::require;

template <class T, class Shape>
using Input = nb::ndarray<const T, Shape, nb::c_contig, nb::device::cpu>;
template <class T>
using Output = nb::ndarray<nb::numpy, T>;

using Ram = Input<u8, nb::ndim<2>>;
using History = Input<i64, nb::ndim<2>>;

void construct_program(Program* self,
                       const std::vector<std::tuple<int, int, std::array<int, 3>, std::array<i64, 4>>>& rows) {
    std::vector<Instruction> instructions;
    for (const auto& row : rows) instructions.push_back(std::make_from_tuple<Instruction>(row));
    new (self) Program(instructions);
}

Memory memory_of(const Program& program, const Ram& ram, const History& before, size_t console) {
    const size_t size = program.history_size();
    program.check_row_size(ram.shape(1));
    require(!before.is_valid() || (before.shape(0) == ram.shape(0) && before.shape(1) == size),
            "before must be the history of as many consoles, from the same program");
    return {ram.data() + console * ram.shape(1), before.is_valid() ? before.data() + console * size : nullptr, nullptr};
}

Output<i64> evaluate(const Program& program, int index, const Ram& ram, const History& before) {
    const Program::Plan plan = program.plan({index}, false);
    const size_t count = ram.shape(0), size = program.size(index);
    std::vector<i64> values(size * count);
    for (size_t console = 0; console < count; ++console) {
        const auto row = program.run(plan, memory_of(program, ram, before, console)).row(index);
        for (size_t i = 0; i < size; ++i) values[i * count + console] = row[i];
    }
    return common::to_array(std::move(values), {size, count});
}

Output<i64> history(const Program& program, const Ram& ram, const History& before) {
    const Program::Plan plan = program.plan({}, true);
    const size_t count = ram.shape(0), size = program.history_size();
    std::vector<i64> now(count * size);
    for (size_t console = 0; console < count; ++console) {
        Memory memory = memory_of(program, ram, before, console);
        memory.now = now.data() + console * size;
        program.run(plan, memory);
    }
    return common::to_array(std::move(now), {count, size});
}

// Returns an attribute of a Python object.
template <class T>
T get(nb::handle object, const char* name) {
    return nb::cast<T>(object.attr(name));
}

std::optional<TileView> to_tile_view(nb::handle tiles) {
    if (tiles.is_none()) return {};
    TileView view{
        {}, get<std::vector<int>>(tiles, "features"), get<int>(tiles, "stack"), get<bool>(tiles, "with_place")};
    if (const auto blocks = get<std::optional<int>>(tiles, "blocks")) {
        const auto shape = get<std::array<int, 2>>(tiles, "shape"), player = get<std::array<int, 2>>(tiles, "player");
        view.grid = {shape[0], shape[1], player[0], player[1], *blocks, get<std::array<float, 256>>(tiles, "meaning"),
                     {}};
        for (const auto& things : get<std::vector<std::tuple<int, int, int, bool>>>(tiles, "things"))
            view.grid->things.push_back(std::make_from_tuple<TileView::Things>(things));
    }
    return view;
}

void construct_rules(PyRules* self, const Program& program, int count, std::map<std::string, int> values,
                     i64 frame_skip, i64 step_limit, Measure measure, int measured, double scale, i64 max_step,
                     std::tuple<i64, i64, double, double, double> stagnation, std::string reward,
                     std::vector<int> profile_terms, std::vector<double> weights, nb::handle tiles,
                     std::optional<std::array<int, 3>> screen) {
    Settings settings{std::move(values),
                      frame_skip,
                      step_limit,
                      measure,
                      measured,
                      scale,
                      max_step,
                      std::make_from_tuple<StagnationSettings>(stagnation),
                      std::move(reward),
                      std::move(profile_terms),
                      std::move(weights),
                      to_tile_view(tiles),
                      screen ? std::optional(std::make_from_tuple<screen::View>(*screen)) : std::nullopt};
    new (self) PyRules{std::make_shared<Rules>(program, std::move(settings), count)};
}

void restart(PyRules& self, int console, const Ram& ram, std::optional<std::tuple<i64, i64, i64, i64>> bookmark) {
    require(size_t(console) < ram.shape(0), "ram has no row for this console");
    self.rules->check_row_size(ram.shape(1));
    self.rules->restart(console, ram.data() + size_t(console) * ram.shape(1),
                        bookmark ? std::optional(std::make_from_tuple<Bookmark>(*bookmark)) : std::nullopt);
}

void step(PyRules& self, const Ram& ram, const Input<bool, nb::ndim<1>>& jammed) {
    const size_t count = self.rules->count();
    require(ram.shape(0) == count && jammed.shape(0) == count, "ram and jammed must have a row for each console");
    self.rules->check_row_size(ram.shape(1));
    for (size_t i = 0; i < count; ++i) self.rules->step(int(i), ram.data() + i * ram.shape(1), jammed.data()[i]);
}

// Returns a getter for a live view of one of the rules' arrays, as T, with a row for each console.
template <class T, class Element>
auto rows(std::vector<Element> Rules::*member) {
    return [member](PyRules& self) {
        std::vector<Element>& values = *self.rules.*member;
        const size_t count = self.rules->count(), width = values.size() * sizeof(Element) / sizeof(T) / count;
        return Output<T>(width ? static_cast<void*>(values.data()) : &self, {count, width});  // never a null address
    };
}

Output<double> terms(PyRules& self) {
    Rules& rules = *self.rules;
    void* data = rules.terms.empty() ? static_cast<void*>(&self) : rules.terms.data();
    return Output<double>(data, {rules.term_count(), size_t(rules.count())});
}

template <class T>
constexpr const char* kFormat = std::is_same_v<T, Flag>     ? "?"
                                : std::is_same_v<T, double> ? "f8"
                                                            : "i8";

}  // namespace

void bind(nb::module_& m) {
    nb::set_leak_warnings(false);  // a cached profile keeps its Program until the process ends
    m.attr("OPERATIONS") = nb::cast(operation_names());
    nb::dict fields, rewards;
#define X(type, name) fields[#name] = nb::make_tuple(kFormat<type>, offsetof(State, name));
    NES_RULES_STATE(X)
#undef X
    m.attr("STATE_FIELDS") = fields;
    for (const RewardProfile& profile : reward_profiles()) rewards[nb::cast(profile.name)] = nb::cast(profile.terms);
    m.attr("REWARD_TERMS") = rewards;

    nb::class_<Program>(m, "Program")
        .def("__init__", construct_program, "instructions"_a)
        .def("evaluate", evaluate, "index"_a, "ram"_a, "before"_a.none())
        .def("history", history, "ram"_a, "before"_a.none());

    nb::enum_<Measure>(m, "Measure")
        .value("rising", Measure::rising)
        .value("falling", Measure::falling)
        .value("time", Measure::time)
        .value("reward", Measure::reward)
        .value("novelty", Measure::novelty)
        .value("explore", Measure::explore);

    nb::class_<PyRules>(m, "Rules")
        .def("__init__", construct_rules, "program"_a, "count"_a, "values"_a, "frame_skip"_a, "step_limit"_a,
             "measure"_a, "measured"_a, "scale"_a, "max_step"_a, "stagnation"_a, "reward"_a, "profile_terms"_a,
             "weights"_a, "tiles"_a.none(), "screen"_a.none() = nb::none())
        .def_prop_ro("states", rows<u8>(&Rules::states))
        .def_prop_ro("before", rows<i64>(&Rules::before))
        .def_prop_ro("now", rows<i64>(&Rules::now))
        .def_prop_ro("novelty", rows<u8>(&Rules::novelty))
        .def_prop_ro("views", rows<float>(&Rules::views))
        .def_prop_ro("terms", terms)
        .def("restart", restart, "i"_a, "ram"_a, "bookmark"_a.none())
        .def("step", step, "ram"_a, "jammed"_a);
}

}  // namespace nes::rules
