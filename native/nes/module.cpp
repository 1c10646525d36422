// The Python module fctui.nes._native. Its documentation is in fctui/nes/_native.pyi.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <stdexcept>
#include <string>

#include "common/bindings.h"
#include "nes/batch/batch.h"
#include "nes/batch/states.h"
#include "nes/learn/bindings.h"
#include "nes/ppu/kernels.h"
#include "nes/rules/bindings.h"

namespace nb = nanobind;
using namespace nb::literals;
using namespace common;
using namespace nes;

namespace {

template <class T, class... Shape>
using Input = nb::ndarray<T, Shape..., nb::c_contig, nb::device::cpu>;
template <class T>
using Output = nb::ndarray<nb::numpy, T>;

using Buttons = Input<const u8, nb::shape<-1, 2>>;
using Frames = Input<const i32, nb::ndim<1>>;
using Indices = Input<const i64, nb::ndim<1>>;

template <class Action>
auto with_console(Batch& batch, int index, Action action) {
    const Exclusive exclusive(batch.in_use());
    return batch.with(index, action);
}

template <class Action>
void without_gil(Batch& batch, Action action) {
    const Exclusive exclusive(batch.in_use());
    const nb::gil_scoped_release released;
    action();
}

std::span<const u8> view(const nb::bytes& bytes) { return {static_cast<const u8*>(bytes.data()), bytes.size()}; }

void construct(Batch* self, const nb::bytes& image, int count, int threads, bool pal, bool skip_idle, bool predecode,
               bool translate, bool tracked) {
    new (self) Batch(view(image), count, threads, Timing{pal}, Shortcuts{predecode, skip_idle, translate}, tracked);
}

template <bool wait>
void step(Batch& batch, const Buttons& buttons, const Frames& frames, bool draw, rules::PyRules* given) {
    require(buttons.shape(0) == size_t(batch.count()), "buttons must have one row for each console");
    require(frames.shape(0) == size_t(batch.count()), "frames must have one entry for each console");
    std::function<void(int)> after;
    if (given) {
        require(given->rules->count() == batch.count(), "the rules must be for as many consoles");
        given->rules->check_row_size(batch.row_size());
        after = [rules = given->rules, memory = batch.memory(), size = batch.row_size(),
                 jammed = batch.jammed()](int i) { rules->step(i, memory + i * size, jammed[i]); };
    }
    without_gil(batch, [&] { batch.step(buttons.data(), frames.data(), draw, !wait, std::move(after)); });
}

void share_cartridge_ram(Batch& batch, rules::PyRules& given) {
    require(given.rules->count() == batch.count(), "the rules must be for as many consoles");
    for (int i = 0; i < batch.count(); ++i)
        given.rules->cartridge_ram[i] = with_console(batch, i, [](Console& c) { return c.bus.board->ram(); });
}

void share_trackers(Batch& batch, rules::PyRules& given) {
    require(given.rules->count() == batch.count(), "the rules must be for as many consoles");
    require(batch.row_size() > kRamSize, "the batch must be tracked");
    for (int i = 0; i < batch.count(); ++i)
        given.rules->trackers[i] = with_console(batch, i, [](Console& c) { return c.tracker(); });
}

void observe_into(Batch& batch, const Input<u8, nb::ndim<4>>& out, bool gray,
                  const Input<const bool, nb::ndim<1>>& mask, bool fill, const Input<u8, nb::ndim<4>>& copy) {
    const size_t channels = gray ? 1 : 3;
    require(out.shape(0) == size_t(batch.count()), "out must have one stack for each console");
    require(out.shape(1) > 0 && out.shape(1) % channels == 0, "out must hold a whole number of frames, at least one");
    require(out.shape(2) >= 1 && out.shape(2) <= kHeight && out.shape(3) >= 1 && out.shape(3) <= kWidth,
            "the size of a frame must be from 1x1 to 240x256");
    require(!mask.is_valid() || mask.shape(0) == size_t(batch.count()), "mask must have one entry for each console");
    require(!copy.is_valid() || copy.size() == out.size(), "copy must be as large as out");
    const Stacks stacks{out.data(), int(out.shape(1) / channels), int(out.shape(2)), int(out.shape(3)), gray};
    without_gil(batch, [&] {
        batch.observe(stacks, mask.is_valid() ? mask.data() : nullptr, fill, copy.is_valid() ? copy.data() : nullptr);
    });
}

Output<u8> screen_of(Batch& batch, int index) {
    std::vector<u8> rgb(kHeight * kWidth * 3);
    with_console(batch, index, [&](Console& console) { to_rgb(console.picture(), rgb.data()); });
    return to_array(std::move(rgb), {kHeight, kWidth, 3});
}

nb::bytes peek(Batch& batch, int index, int address, int length) {
    require(address >= 0 && length >= 0 && length <= 0x10000 - address, "addresses must be from $0000 to $FFFF");
    std::vector<u8> bytes(length);
    with_console(batch, index, [&](Console& console) {
        for (u8& byte : bytes) byte = console.bus.peek(u16(address++));
    });
    return nb::bytes(bytes.data(), bytes.size());
}

nb::bytes peek_ppu(Batch& batch, int index, int address, int length) {
    require(address >= 0 && length >= 0 && length <= 0x4000 - address, "PPU addresses must be from $0000 to $3FFF");
    std::vector<u8> bytes(length);
    with_console(batch, index, [&](Console& console) {
        for (u8& byte : bytes) byte = console.bus.ppu.peek_memory(u16(address++));
    });
    return nb::bytes(bytes.data(), bytes.size());
}

void poke(Batch& batch, int index, int address, int value) {
    require(address >= 0 && address <= 0xFFFF, "addresses must be from $0000 to $FFFF");
    require(value >= 0 && value <= 0xFF, "the value must be from 0 to 255");
    with_console(batch, index, [&](Console& console) { console.bus.poke(u16(address), u8(value)); });
}

nb::bytes save(Batch& batch, int index) {
    const auto bytes = with_console(batch, index, [](Console& console) { return console.save(); });
    return nb::bytes(bytes.data(), bytes.size());
}

void load(Batch& batch, int index, const nb::bytes& data) {
    with_console(batch, index, [&](Console& console) { console.load(view(data)); });
}

// Keeps the GIL, which is what guards `states`.
template <auto copy>
void copy_states(Batch& batch, const Indices& consoles, States& states, const Indices& slots) {
    require(consoles.size() == slots.size(), "slots must have one entry for each of consoles");
    for (size_t i = 0; i < slots.size(); ++i) {
        const i64 index = consoles(i), slot = slots(i);
        if (index != int(index) || slot < 0 || slot != int(slot)) throw std::out_of_range("no such console or slot");
        with_console(batch, int(index), [&](Console& console) { (states.*copy)(int(slot), console); });
    }
}

void drop(States& states, const Indices& slots) {
    for (size_t i = 0; i < slots.size(); ++i)
        if (slots(i) == int(slots(i))) states.drop(int(slots(i)));
}

Output<i16> take_audio(Batch& batch, int index) {
    auto samples = with_console(batch, index, [](Console& console) { return console.bus.apu.take_audio(); });
    const size_t size = samples.size();
    return to_array(std::move(samples), {size});
}

nb::list trace(const nb::bytes& image, int instructions) {
    const Rom rom(view(image));
    u8 ram[kRamSize];
    Console console(rom, Timing{false}, ram);
    const Cpu& cpu = console.cpu;
    nb::list rows;
    for (int i = 0; i < instructions && !cpu.jammed; ++i) {
        rows.append(nb::make_tuple(cpu.pc, cpu.r.a, cpu.r.x, cpu.r.y, cpu.r.status(), cpu.r.s, console.bus.clock));
        console.cpu.step();
    }
    return rows;
}

}  // namespace

NB_MODULE(_native, m) {
    nb::list mappers;
    for (const int mapper : kMappers) mappers.append(mapper);
    m.attr("MAPPERS") = nb::tuple(mappers);
    m.attr("VERSION") = kVersion;
    m.attr("SAMPLE_RATE") = kSampleRate;

    learn::bind(m);
    rules::bind(m);

    m.def("trace", trace, "image"_a, "instructions"_a);
    m.def("simd", [] { return kernels().name; });
    m.def("use_simd", use_simd, "on"_a);

    nb::class_<States>(m, "States")
        .def(nb::init<>())
        .def_prop_ro("nbytes", &States::bytes)
        .def("drop", drop, "slots"_a);

    nb::class_<Batch>(m, "Batch")
        .def("__init__", construct, "image"_a, "count"_a, "threads"_a, "pal"_a = false, "skip_idle"_a = true,
             "predecode"_a = true, "translate"_a = true, "tracked"_a = false)
        .def(nb::init<Batch&, int, bool>(), "beside"_a, "count"_a, "tracked"_a = false)
        .def_prop_ro("translated_bytes", [](Batch& self) { return self.translated_bytes(); })
        .def_prop_ro(
            "ram",
            [](Batch& self) {
                return Output<u8>(self.memory(), {size_t(self.count()), kRamSize}, {}, {i64(self.row_size()), 1});
            })
        .def_prop_ro("memory",
                     [](Batch& self) {
                         return Output<u8>(self.memory(), {size_t(self.count()), self.row_size()});
                     })
        .def_prop_ro("jammed", [](Batch& self) { return Output<const bool>(self.jammed(), {size_t(self.count())}); })
        .def("step", step<true>, "buttons"_a, "frames"_a, "draw"_a = false, "rules"_a.none() = nb::none())
        .def("step_async", step<false>, "buttons"_a, "frames"_a, "draw"_a = false, "rules"_a.none() = nb::none())
        .def("wait", [](Batch& self) { without_gil(self, [&] { self.wait(); }); })
        .def("share_cartridge_ram", share_cartridge_ram, "rules"_a, nb::keep_alive<2, 1>())
        .def("share_trackers", share_trackers, "rules"_a, nb::keep_alive<2, 1>())
        // Converting `out` would write into a temporary copy.
        .def("observe_into", observe_into, "out"_a.noconvert(), "gray"_a, "mask"_a.none() = nb::none(),
             "fill"_a = false, "copy"_a.noconvert().none() = nb::none())
        .def("screen", screen_of, "i"_a)
        .def(
            "power_on", [](Batch& self, int i) { with_console(self, i, [](Console& c) { c.power_on(); }); }, "i"_a)
        .def(
            "reset", [](Batch& self, int i) { with_console(self, i, [](Console& c) { c.reset(); }); }, "i"_a)
        .def("peek", peek, "i"_a, "address"_a, "length"_a)
        .def("peek_ppu", peek_ppu, "i"_a, "address"_a, "length"_a)
        .def("poke", poke, "i"_a, "address"_a, "value"_a)
        .def("save", save, "i"_a)
        .def("load", load, "i"_a, "data"_a)
        .def("store", copy_states<&States::store>, "consoles"_a, "states"_a, "slots"_a)
        .def("restore", copy_states<&States::restore>, "consoles"_a, "states"_a, "slots"_a)
        .def(
            "set_sound", [](Batch& self, bool on) { without_gil(self, [&] { self.set_sound(on); }); }, "on"_a)
        .def("take_audio", take_audio, "i"_a);
}
