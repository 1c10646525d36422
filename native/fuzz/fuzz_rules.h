// Runs the rules with random programs, settings, RAM and states, for the sanitizers to watch.
#pragma once

#include <cstring>
#include <stdexcept>

#include "fuzz/fuzz.h"
#include "nes/rules/rules.h"

namespace nes::rules {

inline i64 random_number() {
    const i64 edges[] = {0, -1, 1, 63, 64, std::numeric_limits<i64>::min(), std::numeric_limits<i64>::max()};
    return one_in(2) ? edges[below(std::size(edges))] : i64(random_bits()) >> below(64);
}

inline double random_real() { return one_in(2) ? as_real(random_number()) : below(5) / 2.0; }

// Most random instructions are invalid, so a program grows by those that are accepted.
inline std::vector<Instruction> random_instructions() {
    static const int operations = int(operation_names().size());
    std::vector<Instruction> code{{0, 1, {}, {}}};
    for (int tries = 0; tries < 120; ++tries) {
        const auto operand = [&] { return one_in(50) ? int(random_number()) : below(code.size()); };
        code.push_back({one_in(50) ? int(random_number()) : below(one_in(4) ? 3 : operations),
                        one_in(50) ? int(random_number()) : any_of({1, 1, 1, 6, 6, 2}),
                        {operand(), operand(), operand()},
                        {random_number(), random_number(), random_number(), random_number()}});
        try {
            Program{code};
        } catch (const std::invalid_argument&) {
            code.pop_back();
        }
    }
    return code;
}

inline Settings random_settings(const std::vector<Instruction>& code) {
    const auto any = [&] { return one_in(200) ? int(random_number()) : below(code.size()); };
    const RewardProfile& reward = reward_profiles()[below(reward_profiles().size())];
    const StagnationSettings stagnation{random_number(), random_number(), random_real(), random_real(), random_real()};
    Settings settings{{},
                      random_number(),
                      random_number(),
                      Measure(below(6)),
                      any(),
                      random_real(),
                      random_number(),
                      stagnation,
                      std::string(reward.name),
                      {any(), any()},
                      {},
                      {},
                      {}};
    settings.weights.resize(reward.terms.size() + below(one_in(10) ? 5 : 3), random_real());
#define X(type, name) settings.values[#name] = any();
    NES_RULES_VALUES(X)
#undef X
    if (one_in(4)) return settings;
    settings.tiles = {{}, std::vector<int>(below(3), any()), one_in(20) ? int(random_number()) : 1 + below(3)};
    settings.tiles->with_place = one_in(2);
    if (one_in(4)) return settings;
    const int blocks = below(code.size()), x = any();
    const int columns = one_in(20) ? int(random_number()) : code[blocks].size;
    settings.tiles->grid = {1, columns, below(2), int(random_number()), blocks, {}, {}};
    settings.tiles->grid->things.push_back({one_in(4) ? any() : x, x, one_in(4) ? any() : x, one_in(2)});
    return settings;
}

// Returns whether the settings were accepted.
inline bool fuzz_rules() {
    const std::vector<Instruction> code = random_instructions();
    const Program program(code);
    std::vector<u8> ram(kRamSize + kTrackedSize), cartridge_ram(0x2000);
    for (u8& byte : ram) byte = u8(random_bits());
    for (int i = 0; i < int(code.size()); ++i)
        program.run(program.plan({i}, false), {ram.data(), nullptr, nullptr, cartridge_ram.data()});

    std::optional<Rules> rules;
    try {
        rules.emplace(program, random_settings(code), 2);
    } catch (const std::logic_error&) {
        return false;
    }
    for (int step = 0; step < 30; ++step) {
        const int console = below(2);
        for (int changes = below(200); changes--;) ram[below(kRamSize)] = u8(random_bits());
        if (one_in(3)) {  // Python can write anything to a state
            const i64 number = random_number();
            std::memcpy(reinterpret_cast<u8*>(&rules->states[console]) + below(sizeof(State) / 8) * 8, &number, 8);
        }
        const Bookmark bookmark{random_number(), random_number(), random_number(), random_number()};
        if (one_in(6)) rules->restart(console, ram.data(), one_in(2) ? std::optional(bookmark) : std::nullopt);
        else rules->step(console, ram.data(), one_in(9));
    }
    return true;
}

}  // namespace nes::rules
