// The interpreter for a game profile's formulas. fctui/nes/games/program.py writes its instructions.
#pragma once

#include <array>
#include <bit>
#include <span>
#include <string_view>
#include <vector>

#include "nes/types.h"

namespace nes::rules {

// An instruction's result is a row of 64-bit numbers: integers, or the bits of doubles. A condition is 0 or 1.
// Every operation is defined for any bits, and gives what NumPy gives, also on overflow and division by zero.
inline double as_real(i64 bits) { return std::bit_cast<double>(bits); }

struct Instruction {
    int operation;                // an index into operation_names()
    int size;                     // of the result
    std::array<int, 3> operands;  // earlier instructions; an operand of size 1 goes with every element
    std::array<i64, 4> numbers;   // constants, whose meaning depends on the operation
};

std::vector<std::string_view> operation_names();

// What a program reads and writes for one console.
struct Memory {
    const u8* ram;                      // and then the tracker's values, if the program reads them
    const i64* before;                  // what the `previous` instructions stored a step ago; null at the first step
    i64* now;                           // where they store for the next step; may be null
    const u8* cartridge_ram = nullptr;  // 8 KiB; if null, it reads as zeros
};

class Program {
public:
    // The instructions to run, in order.
    using Plan = std::vector<int>;

    // The results of a run. They are valid until this thread runs a program again.
    struct Results {
        const Program& program;
        const i64* numbers;
        std::span<const i64> row(int index) const {
            return {numbers + program.steps_[index].result, size_t(program.size(index))};
        }
        i64 operator[](int index) const { return row(index)[0]; }
    };

    static constexpr int kMaxNumbers = 1'000'000;  // in all results together

    // Throws std::invalid_argument for any program that could reach outside its memory.
    explicit Program(const std::vector<Instruction>& instructions);

    int size(int index) const { return steps_.at(index).size; }
    int history_size() const { return history_size_; }  // of Memory's `before` and `now`

    // Throws std::invalid_argument unless Memory's `ram` may be this long.
    void check_row_size(size_t size) const;

    // Returns what computes `outputs`, and with `store_history` all of `now`. Throws if an output does not exist.
    Plan plan(const std::vector<int>& outputs, bool store_history) const;
    Results run(const Plan& plan, Memory memory) const;

private:
    struct Step : Instruction {
        int result = 0, history = 0;             // offsets
        std::array<int, 3> inputs{}, lengths{};  // the operands' offsets and sizes
    };

    static void execute(const Step& step, i64* numbers, Memory memory);

    std::vector<Step> steps_;
    int total_size_ = 0, history_size_ = 0;
    bool reads_tracker_ = false;
};

}  // namespace nes::rules
