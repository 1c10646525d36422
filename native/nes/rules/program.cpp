#include "nes/rules/program.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <stdexcept>
#include <type_traits>

namespace nes::rules {
namespace {

// Name, number of operands. Those that end in _real take doubles.
// clang-format off
#define OPERATIONS(X) \
    X(constant, 0) X(count, 0) X(ram, 0) X(look_up, 1) X(previous, 1) X(member, 1) X(select, 3) X(to_real, 1) \
    X(spread, 1) X(reverse, 1) X(any, 1) X(place_value, 1) X(place_value_real, 1) \
    X(bit_and, 2) X(bit_or, 2) X(bit_xor, 2) X(shift_left, 2) X(shift_right, 2) X(divide_real, 2) \
    X(negate, 1) X(negate_real, 1) X(abs, 1) X(abs_real, 1) \
    X(add, 2) X(add_real, 2) X(subtract, 2) X(subtract_real, 2) X(multiply, 2) X(multiply_real, 2) \
    X(floor_divide, 2) X(floor_divide_real, 2) X(modulo, 2) X(modulo_real, 2) \
    X(min, 2) X(min_real, 2) X(max, 2) X(max_real, 2) \
    X(equal, 2) X(equal_real, 2) X(unequal, 2) X(unequal_real, 2) \
    X(less, 2) X(less_real, 2) X(at_most, 2) X(at_most_real, 2) X(look_up_cartridge, 1) X(tracked, 0)
// clang-format on

#define X(name, operands) name,
enum class Op { OPERATIONS(X) };
#undef X
#define X(name, operands) operands,
constexpr int kOperands[] = {OPERATIONS(X)};
#undef X

void check(bool condition, const char* message) {
    if (!condition) throw std::invalid_argument(message);
}

// Whether an operand of this length can give a result of this size.
bool fits(Op op, int length, int size) {
    switch (op) {
        case Op::any:
        case Op::place_value:
        case Op::place_value_real: return size == 1;
        case Op::spread: return true;
        default: return length == size || (length == 1 && kOperands[int(op)] > 1);
    }
}

i64 floor_divide(i64 a, i64 b) {
    if (b == 0 || b == -1) return a * b;  // the hardware traps on both
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

i64 modulo(i64 a, i64 b) { return b == 0 ? 0 : a - floor_divide(a, b) * b; }

double modulo_real(double a, double b) {
    const double rest = std::fmod(a, b);
    if (rest == 0) return std::copysign(0.0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

// Not floor(a / b), which can disagree with the remainder: 1 // 0.1 is 9.
double floor_divide_real(double a, double b) {
    if (b == 0) return a / b;
    const double rest = std::fmod(a, b);
    const double quotient = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0));
    if (quotient == 0) return std::copysign(0.0, a / b);
    const double whole = std::floor(quotient);
    return quotient - whole > 0.5 ? whole + 1 : whole;
}

template <class T>
i64 to_bits(T value) {
    if constexpr (std::is_floating_point_v<T>) return std::bit_cast<i64>(value);
    else return value;
}

// Applies a function to each element of the operands, read as T.
struct Rows {
    i64* out;
    const i64 *a, *b;
    int size, a_length, b_length;

    template <class T, class Function>
    NES_INLINE void unary(Function function) const {
        for (int i = 0; i < size; ++i) out[i] = to_bits(function(std::bit_cast<T>(a[i])));
    }

    template <class T, class Function>
    NES_INLINE void binary(Function function) const {
        const auto apply = [&](i64 x, i64 y) { return to_bits(function(std::bit_cast<T>(x), std::bit_cast<T>(y))); };
        const i64 a_first = *a, b_first = *b;
        if (size == 1) *out = apply(a_first, b_first);
        else if (a_length > 1 && b_length > 1)
            for (int i = 0; i < size; ++i) out[i] = apply(a[i], b[i]);
        else if (a_length > 1)
            for (int i = 0; i < size; ++i) out[i] = apply(a[i], b_first);
        else
            for (int i = 0; i < size; ++i) out[i] = apply(a_first, b[i]);
    }
};

}  // namespace

std::vector<std::string_view> operation_names() {
#define X(name, operands) #name,
    return {OPERATIONS(X)};
#undef X
}

Program::Program(const std::vector<Instruction>& instructions) {
    for (const Instruction& instruction : instructions) {
        Step step{instruction};
        check(step.operation >= 0 && step.operation < int(std::size(kOperands)), "there is no such operation");
        check(step.size >= 1 && step.size <= kMaxNumbers - total_size_, "a result is empty, or all are too large");
        const Op op = Op(step.operation);
        int longest = 0;
        for (int i = 0; i < kOperands[step.operation]; ++i) {
            check(size_t(step.operands[i]) < steps_.size(), "an operand must be an earlier instruction");
            const Step& operand = steps_[step.operands[i]];
            check(fits(op, operand.size, step.size), "an operand has the wrong size");
            step.inputs[i] = operand.result;
            step.lengths[i] = operand.size;
            longest = std::max(longest, operand.size);
        }
        check(kOperands[step.operation] < 2 || longest == step.size, "a result is longer than its operands");
        if (op == Op::previous) {
            step.history = history_size_;
            history_size_ += step.size;
        }
        reads_tracker_ |= op == Op::tracked;
        step.result = total_size_;
        total_size_ += step.size;
        steps_.push_back(step);
    }
}

void Program::check_row_size(size_t size) const {
    check(size >= kRamSize, "a console's memory must hold its RAM");
    check(!reads_tracker_ || size >= kRamSize + kTrackedSize, "these formulas need the memory of a tracked console");
}

Program::Plan Program::plan(const std::vector<int>& outputs, bool store_history) const {
    std::vector<bool> needed(steps_.size());
    for (const int output : outputs) {
        check(size_t(output) < steps_.size(), "there is no such instruction");
        needed[output] = true;
    }
    Plan plan;
    for (int index = int(steps_.size()) - 1; index >= 0; --index) {
        const Step& step = steps_[index];
        if (!needed[index] && !(store_history && Op(step.operation) == Op::previous)) continue;
        plan.push_back(index);
        for (int i = 0; i < kOperands[step.operation]; ++i) needed[step.operands[i]] = true;
    }
    std::reverse(plan.begin(), plan.end());
    return plan;
}

NES_INLINE void Program::execute(const Step& step, i64* numbers, Memory memory) {
    i64* const out = numbers + step.result;
    const i64 *const a = numbers + step.inputs[0], *const b = numbers + step.inputs[1];
    const int size = step.size, length = step.lengths[0];
    const i64 first = step.numbers[0], second = step.numbers[1];
    const Rows rows{out, a, b, size, length, step.lengths[1]};

#define UNARY(T, result) return rows.unary<T>([&](T x) { return result; })
#define BINARY(T, result) return rows.binary<T>([](T x, T y) { return result; })
    switch (Op(step.operation)) {
        case Op::constant: std::fill_n(out, size, first); return;
        case Op::count:  // from `first`
            for (int i = 0; i < size; ++i) out[i] = first + i;
            return;
        case Op::ram:  // from the address `first`, in steps of `second`
            for (int i = 0; i < size; ++i) out[i] = memory.ram[(first + i * second) & (kRamSize - 1)];
            return;
        case Op::look_up: UNARY(i64, memory.ram[x & (kRamSize - 1)]);
        case Op::look_up_cartridge: UNARY(i64, memory.cartridge_ram ? memory.cartridge_ram[x & 0x1FFF] : 0);
        case Op::tracked: {  // the tracker's value number `first`
            i32 value;
            std::memcpy(&value, memory.ram + kRamSize + u64(first) * sizeof value % kTrackedSize, sizeof value);
            std::fill_n(out, size, value);
            return;
        }
        case Op::previous:
            std::copy_n(memory.before ? memory.before + step.history : a, size, out);
            if (memory.now) std::copy_n(a, size, memory.now + step.history);
            return;
        case Op::member: UNARY(i64, step.numbers[x >> 6 & 3] >> (x & 63) & 1);  // the numbers are 256 bits
        case Op::select: {
            const i64* const c = numbers + step.inputs[2];
            const int a_step = length > 1, b_step = step.lengths[1] > 1, c_step = step.lengths[2] > 1;
            for (int i = 0; i < size; ++i) out[i] = a[i * a_step] ? b[i * b_step] : c[i * c_step];
            return;
        }
        case Op::to_real: UNARY(i64, double(x));
        case Op::spread:  // each element `first` times, over and over
            for (int i = 0, from = 0, copies = 0; i < size; ++i) {
                out[i] = a[from];
                if (++copies < first) continue;
                copies = 0;
                if (++from == length) from = 0;
            }
            return;
        case Op::reverse: std::reverse_copy(a, a + size, out); return;
        case Op::any: *out = std::any_of(a, a + length, [](i64 x) { return x != 0; }); return;
        case Op::place_value:  // in the base `first`, highest digit first
            *out = 0;
            for (int i = 0; i < length; ++i) *out = *out * first + a[i];
            return;
        case Op::place_value_real:
            *out = 0;
            for (int i = 0; i < length; ++i) *out = to_bits(as_real(*out) * double(first) + as_real(a[i]));
            return;
        case Op::bit_and: BINARY(i64, x & y);
        case Op::bit_or: BINARY(i64, x | y);
        case Op::bit_xor: BINARY(i64, x ^ y);
        case Op::shift_left: BINARY(i64, u64(y) < 64 ? i64(u64(x) << y) : 0);
        case Op::shift_right: BINARY(i64, x >> std::min<u64>(y, 63));
        case Op::divide_real: BINARY(double, x / y);
        case Op::negate: UNARY(i64, -x);
        case Op::negate_real: UNARY(double, -x);
        case Op::abs: UNARY(i64, x < 0 ? -x : x);
        case Op::abs_real: UNARY(double, std::fabs(x));
        case Op::add: BINARY(i64, x + y);
        case Op::add_real: BINARY(double, x + y);
        case Op::subtract: BINARY(i64, x - y);
        case Op::subtract_real: BINARY(double, x - y);
        case Op::multiply: BINARY(i64, x * y);
        case Op::multiply_real: BINARY(double, x* y);
        case Op::floor_divide: BINARY(i64, floor_divide(x, y));
        case Op::floor_divide_real: BINARY(double, floor_divide_real(x, y));
        case Op::modulo: BINARY(i64, modulo(x, y));
        case Op::modulo_real: BINARY(double, modulo_real(x, y));
        case Op::min: BINARY(i64, x < y ? x : y);
        case Op::min_real: BINARY(double, x < y || std::isnan(x) ? x : y);
        case Op::max: BINARY(i64, x > y ? x : y);
        case Op::max_real: BINARY(double, x > y || std::isnan(x) ? x : y);
        case Op::equal: BINARY(i64, x == y);
        case Op::equal_real: BINARY(double, x == y);
        case Op::unequal: BINARY(i64, x != y);
        case Op::unequal_real: BINARY(double, x != y);
        case Op::less: BINARY(i64, x < y);
        case Op::less_real: BINARY(double, x < y);
        case Op::at_most: BINARY(i64, x <= y);
        case Op::at_most_real: BINARY(double, x <= y);
    }
#undef UNARY
#undef BINARY
}

Program::Results Program::run(const Plan& plan, Memory memory) const {
    // One buffer for each thread stays in the cache, where one for each console would not.
    thread_local std::vector<i64> buffer;
    if (buffer.size() < size_t(total_size_)) buffer.resize(total_size_);
    i64* const numbers = buffer.data();
    for (const int index : plan) execute(steps_[index], numbers, memory);
    return {*this, numbers};
}

}  // namespace nes::rules
