// Many consoles with one ROM, stepped and observed together.
#pragma once

#include <optional>

#include "common/pool.h"
#include "nes/console.h"

namespace nes {

// Frame stacks: count x (depth * channels) x height x width bytes, oldest frame first.
struct Stacks {
    u8* data;
    int depth, height, width;
    bool gray;
};

class Batch {
public:
    Batch(std::span<const u8> image, int count, int threads, Timing timing, Shortcuts shortcuts, bool tracked = false);
    // More consoles that share the ROM, the translated code and the threads of `other`. The threads serve one batch
    // at a time: a step in the background first finishes the other's, and any other work runs on the caller alone.
    Batch(Batch& other, int count, bool tracked = false);
    ~Batch() { wait(); }

    int count() const { return int(consoles_.size()); }
    // A row for each console: its RAM, and then the tracker's values if the batch is tracked.
    u8* memory() { return memory_.front().bytes; }
    size_t row_size() const { return row_size_; }
    const bool* jammed() const { return jammed_.get(); }

    // Copies its arguments: two bytes of buttons and a number of frames for each console.
    // `after`, if given, is then called with every console's number, on the thread that ran that console.
    void step(const u8* buttons, const i32* frames, bool draw, bool in_background, std::function<void(int)> after = {});
    void wait();
    std::atomic<bool>& in_use() { return shared_->in_use; }

    // Everything below first waits for a step in progress.

    // Pushes each console's picture onto its stack, or with `fill` over all of it. `mask` may be null.
    // `copy`, unless null, gets each new stack too, while the thread that made it still has it in cache.
    void observe(Stacks stacks, const bool* mask, bool fill, u8* copy = nullptr);
    void set_sound(bool on);
    size_t translated_bytes() const { return shared_->translator ? shared_->translator->size() : 0; }

    // Returns action(console). Throws std::out_of_range if there is no such console.
    template <class Action>
    auto with(int index, Action action) {
        struct Publish {
            bool& to;
            const bool& from;
            ~Publish() { to = from; }
        };
        Console& chosen = console(index);
        const Publish publish{jammed_[index], chosen.cpu.jammed};
        return action(chosen);
    }

private:
    struct alignas(64) CacheLine {
        u8 bytes[64];
    };
    struct Task {
        int console, frames;
    };

    struct Shared {
        Shared(std::span<const u8> image, int threads, Timing timing, Shortcuts shortcuts);

        const Rom rom;
        const Timing timing;
        const std::unique_ptr<Translator> translator;
        common::Pool pool;
        Batch* running = nullptr;  // whose job the pool has
        std::atomic<bool> in_use = false;
    };

    Batch(std::shared_ptr<Shared> shared, int count, bool tracked);
    Console& console(int index);
    // Runs a job on every task.
    void run(bool in_background, std::function<void(int)> job);

    const std::shared_ptr<Shared> shared_;
    const size_t row_size_;
    std::vector<CacheLine> memory_;
    std::unique_ptr<bool[]> jammed_;
    std::vector<std::unique_ptr<Console>> consoles_;
    std::vector<Task> tasks_;  // the consoles that the job in progress is for
    std::optional<Resizer> resizer_;
};

}  // namespace nes
