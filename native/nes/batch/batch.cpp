#include "nes/batch/batch.h"

#include <cstring>
#include <stdexcept>
#include <string>

namespace nes {
namespace {

int at_least_one(int value, const std::string& name) {
    if (value < 1) throw std::invalid_argument(name + " must be at least 1, not " + std::to_string(value));
    return value;
}

}  // namespace

Batch::Shared::Shared(std::span<const u8> image, int threads, Timing timing, Shortcuts shortcuts)
    : rom(image, shortcuts),
      timing(timing),
      translator(shortcuts.translate ? Translator::create(rom) : nullptr),
      pool(threads) {}

// At most one more thread than consoles, since the caller is elsewhere during a step in the background.
Batch::Batch(std::span<const u8> image, int count, int threads, Timing timing, Shortcuts shortcuts, bool tracked)
    : Batch(std::make_shared<Shared>(image,
                                     std::min(at_least_one(threads, "threads") - 1, at_least_one(count, "count")) + 1,
                                     timing, shortcuts),
            count, tracked) {}

Batch::Batch(Batch& other, int count, bool tracked) : Batch(other.shared_, at_least_one(count, "count"), tracked) {}

Batch::Batch(std::shared_ptr<Shared> shared, int count, bool tracked)
    : shared_(std::move(shared)),
      row_size_(kRamSize + (tracked ? kTrackedSize : 0)),
      memory_(count * row_size_ / sizeof(CacheLine)),
      jammed_(std::make_unique<bool[]>(count)) {
    for (int i = 0; i < count; ++i) {
        consoles_.push_back(std::make_unique<Console>(shared_->rom, shared_->timing, memory() + i * row_size_,
                                                      shared_->translator.get()));
        if (tracked) consoles_.back()->track();
    }
}

void Batch::wait() {
    if (shared_->running != this) return;
    shared_->pool.finish();
    shared_->running = nullptr;
}

void Batch::run(bool in_background, std::function<void(int)> job) {
    if (shared_->running && !in_background) {
        for (int item = 0; item < int(tasks_.size()); ++item) job(item);
        return;
    }
    if (shared_->running) shared_->running->wait();
    if (shared_->translator) shared_->translator->serve_requests();
    shared_->pool.start(int(tasks_.size()), std::move(job));
    shared_->running = this;
    if (!in_background) wait();
}

Console& Batch::console(int index) {
    wait();
    if (index < 0 || index >= count())
        throw std::out_of_range("there is no console " + std::to_string(index) + " in a batch of " +
                                std::to_string(count()));
    return *consoles_[index];
}

void Batch::step(const u8* buttons, const i32* frames, bool draw, bool in_background, std::function<void(int)> after) {
    wait();
    tasks_.clear();
    for (int i = 0; i < count(); ++i) {
        if (frames[i] < 0) throw std::invalid_argument("frames must not be negative");
        if (frames[i] > 0 || after) tasks_.push_back({i, frames[i]});
    }
    for (const Task& task : tasks_) {
        if (task.frames == 0) continue;
        Console& console = *consoles_[task.console];
        console.bus.controllers.hold(buttons[task.console * 2], buttons[task.console * 2 + 1]);
        if (draw) console.allocate_picture();  // here, where running out of memory can be reported
    }
    run(in_background, [this, draw, after = std::move(after)](int item) {
        const auto [index, frames] = tasks_[item];
        Console& console = *consoles_[index];
        if (frames > 0) console.run(frames, draw);
        if (console.cpu.jammed) jammed_[index] = true;
        if (after) after(index);
    });
}

void Batch::observe(Stacks stacks, const bool* mask, bool fill, u8* copy) {
    wait();
    if (!resizer_ || resizer_->height != stacks.height || resizer_->width != stacks.width)
        resizer_.emplace(stacks.height, stacks.width);
    tasks_.clear();
    for (int i = 0; i < count(); ++i)
        if (!mask || mask[i]) tasks_.push_back({i, 0});

    const size_t plane = size_t(stacks.height) * stacks.width, frame = plane * (stacks.gray ? 1 : 3);
    const size_t older = frame * (stacks.depth - 1);
    run(false, [&](int item) {
        const int index = tasks_[item].console;
        const Picture& picture = consoles_[index]->picture();
        u8* stack = stacks.data + index * (older + frame);
        u8* newest = stack + older;
        if (!fill) std::memmove(stack, stack + frame, older);
        if (stacks.gray) resizer_->resize(picture, Channel::Gray, newest);
        else
            for (int c = 0; c < 3; ++c) resizer_->resize(picture, Channel(c), newest + c * plane);
        if (fill)
            for (u8* slot = stack; slot < newest; slot += frame) std::memcpy(slot, newest, frame);
        if (copy) std::memcpy(copy + (stack - stacks.data), stack, older + frame);
    });
}

void Batch::set_sound(bool on) {
    wait();
    for (const auto& console : consoles_) console->bus.apu.set_sound(on, console->bus.clock);
}

}  // namespace nes
