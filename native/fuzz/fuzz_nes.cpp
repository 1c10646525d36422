// Feeds the emulator damaged ROM images, damaged snapshots and random programs. Besides what the
// sanitizers catch, a console that takes every shortcut must stay equal to one that takes none.
// Each round also gives the rules a random profile.
//
// Usage: fuzz_nes ROUNDS [FIRST_SEED [ROM...]]. Any ROMs given are also run, and have bytes changed.
#include <fstream>
#include <iterator>
#include <stdexcept>

#include "fuzz/fuzz.h"
#include "fuzz/fuzz_rules.h"
#include "nes/batch/batch.h"
#include "nes/crc32.h"

namespace {

using namespace nes;
using Bytes = std::vector<u8>;

struct {
    long images, images_refused, snapshots, snapshots_refused, programs, frames, rules;
} tally;

// Random bytes jam within a few instructions, so programs are made of instructions and common idioms.
void append_fragment(Bytes& code) {
    const auto emit = [&](std::initializer_list<int> bytes) { code.insert(code.end(), bytes.begin(), bytes.end()); };
    const auto store = [&](int address, int value) { emit({0xA9, value, 0x8D, address & 0xFF, address >> 8}); };
    switch (below(60)) {
        case 0: return store(0x2000, below(256));
        case 1: return store(0x2001, one_in(4) ? below(256) : 0x1E);
        case 2: return store(0x2003 + below(5), below(256));
        case 3: return store(0x4000 + below(0x18), below(256));
        case 4: return store(0x8000 + below(0x8000), below(256));
        case 5: return store(any_of({0xC000, 0xC001, 0xE000, 0xE001}), below(40));
        case 6: return store(0x4014, any_of({0, 2, 0x80, 0xC1}));
        case 7:  // fills video memory
            store(0x2006, any_of({0x00, 0x10, 0x20, 0x22, 0x24, 0x3F}));
            store(0x2006, 0);
            return emit({0xA2, 0, 0xBD, below(256), 0x80 + below(0x80), 0x8D, 0x07, 0x20, 0xE8, 0xD0, 0xF7});
        case 8:  // waits for sprite 0, overflow or vertical blanking
            if (one_in(4)) emit({0xAD, 0x02, 0x20, 0x29, any_of({0x80, 0xC0, 0xA0, 0xE0}), 0xF0, 0xF9});
            return;
        case 9:  // waits for an interrupt handler to change memory
            if (one_in(16)) emit({0xA5, 0x10, 0xC5, 0x10, 0xF0, 0xFC});
            return;
        case 10:  // reads a controller
            if (one_in(2)) store(0x4016, 1), store(0x4016, one_in(8));
            emit({0xA2, below(3)});
            return emit({any_of({0xAD, 0xBD, 0xBC, 0x2C, 0x7D}), 0x16 + below(2), 0x40, 0x85, below(256)});
        case 11:  // a long run with no branch, where translated code must still watch its budget
            for (int count = below(40); count--;) emit({any_of({0xBD, 0xFE, 0x79}), below(256), 2});
            return;
        case 12: return emit({0xA0, below(256), 0x88, 0xD0, 0xFD});
        case 13:  // a board's register below $8000
            return store(any_of({0x4100, 0x5000, 0x6000, 0x7FFD + below(3)}), below(256));
        case 14:  // a command of the FME-7, or the VRC4's interrupt
            if (one_in(2)) return store(0xF000 + below(256), any_of({below(8), below(256)}));
            store(0x8000, any_of({8, 13, 14, 15}));
            return store(0xA000, any_of({0x81, below(4), below(256)}));
        case 15:  // a command to the flash chip of UNROM 512
            for (const int command : {any_of({0x80, 0x80, 0x90, 0xA0, 0xF0}), 0x30}) {
                if (one_in(2)) break;
                store(0xC000, 1), store(0x9555, 0xAA), store(0xC000, 0), store(0xAAAA, 0x55), store(0xC000, 1);
                store(command == 0x30 ? 0x8000 + below(0x4000) : 0x9555, command);
            }
            return;
    }
    const int opcode = below(256);
    const Instruction in = kOpcodes[opcode];
    const bool derails = in.op == JAM || in.op == BRK || in.op == RTI || in.op == RTS || in.op == JMP || in.op == JSR;
    if (derails && !one_in(in.op == JAM ? 2000 : 12)) return;
    emit({opcode});
    if (in.mode == Rel) return emit({one_in(30) ? below(256) : 1, 0xE8});
    if (in.length() > 1) emit({one_in(8) ? 0xFF : below(256)});
    const int data_page = any_of({0, 2, 7, 0x1F, 0x20, 0x40, 0x60, 0xFF, below(256)});
    if (in.length() > 2) emit({derails ? 0x80 + below(0x80) : data_page});
}

Bytes random_image(int mapper) {
    const int prg_banks = any_of({1, 2, 2, 3, 8}), chr_banks = any_of({0, 0, 1, 3, 4});
    const int flags = mapper << 4 | (below(16) & ~4);  // no trainer
    Bytes image = {'N', 'E', 'S', 0x1A, u8(prg_banks), u8(chr_banks), u8(flags), u8(mapper & 0xF0)};
    image.resize(16);
    if (one_in(3))
        image[7] |= 8, image[8] = u8(any_of({0, 1, 2, 3, below(16)}) << 4), image[10] = u8(below(256)),
                       image[11] = u8(below(256));

    for (int bank = 0; bank < prg_banks * 2; ++bank) {
        // Each bank starts with an interrupt handler: count, acknowledge, return.
        Bytes code = {0xE6, 0x10, 0x2C, 0x15, 0x40, 0x8D, 0x00, 0xE0, 0x8D, 0x01, 0xE0};
        if (mapper == 69) code.insert(code.end(), {0xA9, 13, 0x8D, 0x00, 0x80, 0xA9, 0x81, 0x8D, 0x00, 0xA0});
        if (mapper >= 21 && mapper <= 25) code.insert(code.end(), {0x8D, 0xFF, 0xFF});
        code.push_back(0x40);
        const int start = int(code.size());
        while (code.size() < kPrgBankSize) append_fragment(code);
        code.resize(kPrgBankSize - 9);
        const int nmi = one_in(4) ? below(256) : 0;
        for (const int byte : {0x4C, start, 0x80, nmi, 0xE0, start, 0xE0, 0, 0xE0}) code.push_back(u8(byte));
        image.insert(image.end(), code.begin(), code.end());
    }
    for (int i = 0; i < chr_banks * 0x2000; ++i) image.push_back(u8(one_in(3) ? 0 : below(256)));
    return image;
}

void step(Batch& batch, u8 buttons, i32 frames, bool draw) {
    const u8 held[] = {buttons, u8(~buttons)};
    batch.step(held, &frames, draw, false);
    tally.frames += frames;
}

Bytes save(Batch& batch) {
    return batch.with(0, [](Console& console) { return console.save(); });
}
void load(Batch& batch, const Bytes& bytes) {
    batch.with(0, [&](Console& console) { console.load(bytes); });
}

Bytes observe(Batch& batch, int height, int width) {
    Bytes stack(size_t(2) * 3 * height * width);
    batch.observe({stack.data(), 2, height, width, false}, nullptr, false);
    return stack;
}

void fuzz_image_loader(Bytes image) {
    for (int changes = 1 + below(4); changes--;) image[below(16)] = u8(one_in(2) ? below(256) : below(8));
    if (one_in(3)) image.resize(one_in(4) ? below(20) : below(image.size() * 2));
    image.shrink_to_fit();
    ++tally.images;
    try {
        Batch batch(image, 1, 1, Timing{one_in(4)}, {});
        for (int i = 0; i < 2; ++i) step(batch, 0, 1, true);
    } catch (const std::invalid_argument&) {
        ++tally.images_refused;
    }
}

void fuzz_snapshot_loader(Batch& batch) {
    const Bytes good = save(batch);
    Bytes bytes = good;
    // Registers are at both ends and after RAM; the rest is memory, which may hold anything.
    for (int changes = 1 + below(4); changes--;) {
        const int at = any_of({below(20), int(bytes.size()) - 1 - below(420), below(2200), below(bytes.size())});
        bytes[at % bytes.size()] = u8(any_of({0, 1, 0xFF, below(256)}));
    }
    if (one_in(10)) bytes.resize(below(bytes.size() + 20));
    if (bytes.size() > 4 && !one_in(10)) {
        const u32 checksum = crc32({bytes.data(), bytes.size() - 4});
        for (int i = 0; i < 4; ++i) bytes[bytes.size() - 4 + i] = u8(checksum >> i * 8);
    }
    bytes.shrink_to_fit();
    ++tally.snapshots;
    try {
        load(batch, bytes);
    } catch (const std::invalid_argument&) {
        ++tally.snapshots_refused;
        return expect(save(batch) == good, "a refused snapshot changed the console");
    }
    step(batch, 0, 1, one_in(2));
    load(batch, save(batch));  // whatever state it reached can be saved and loaded too
    load(batch, good);
}

void fuzz_program(const Bytes& image, int steps) {
    const Timing timing{one_in(4)};
    const bool tracked = one_in(4);
    Batch exact(image, 1, 1, timing, {false, false, false}, tracked);
    Batch fast(image, 1, 1 + one_in(4), timing, {true, true, !one_in(4)}, tracked);
    fast.set_sound(one_in(8));
    ++tally.programs;
    for (int i = 0; i < steps; ++i) {
        const u8 buttons = u8(below(256));
        const i32 frames = 1 + below(2);
        const bool draw = one_in(3);
        use_simd(false);
        step(exact, buttons, frames, draw || one_in(4));
        const int height = 1 + below(kHeight), width = 1 + below(kWidth);
        const Bytes expected = draw ? observe(exact, height, width) : Bytes{};
        use_simd(true);
        step(fast, buttons, frames, draw);
        expect(save(fast) == save(exact), "the shortcuts changed the state");
        if (draw) expect(observe(fast, height, width) == expected, "the shortcuts changed the picture");

        if (one_in(6)) {
            const Bytes snapshot = save(fast);
            fast.with(0, [](Console& console) { console.power_on(); });
            load(fast, snapshot);
        }
        if (exact.jammed()[0] || one_in(50))
            for (Batch* batch : {&exact, &fast}) batch->with(0, [](Console& console) { console.reset(); });
        if (one_in(10)) {
            const u16 address = u16(any_of({0x2000 + below(8), 0x4000 + below(0x20), below(0x10000)}));
            for (Batch* batch : {&exact, &fast})
                batch->with(0, [&](Console& console) { console.bus.poke(address, buttons); });
        }
    }
    for (int i = 0; i < 20; ++i) fuzz_snapshot_loader(fast);
}

}  // namespace

int main(int argc, char** argv) {
    std::vector<Bytes> roms;
    for (int i = 3; i < argc; ++i) {
        std::ifstream file(argv[i], std::ios::binary);
        roms.emplace_back(std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>());
        try {
            Rom{roms.back()};
        } catch (const std::invalid_argument& error) {
            return std::fprintf(stderr, "%s: %s\n", argv[i], error.what()), 2;
        }
    }

    run_rounds(argc, argv, [&] {
        const bool given = !roms.empty() && one_in(8);
        Bytes image = given ? roms[below(roms.size())] : random_image(kMappers[seed % std::size(kMappers)]);
        if (given)
            for (int changes = below(20); changes--;) image[16 + below(image.size() - 16)] = u8(below(256));
        fuzz_program(image, given ? 150 : 30);
        for (int i = 0; i < 8; ++i) fuzz_image_loader(image);
        for (int i = 0; i < 4; ++i) tally.rules += rules::fuzz_rules();
    });

    std::printf("clean: %ld programs, %ld images (%ld refused), %ld snapshots (%ld refused), %ld frames, %ld rules\n",
                tally.programs, tally.images, tally.images_refused, tally.snapshots, tally.snapshots_refused,
                tally.frames, tally.rules);
}
