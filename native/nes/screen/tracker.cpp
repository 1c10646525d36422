#include "nes/screen/tracker.h"

#include <bit>
#include <cstdlib>
#include <numeric>

#include "nes/console.h"

namespace nes::screen {
namespace {

constexpr int kMostFrames = 1 << 20;  // where counts stop
constexpr int kMostPixels = 1 << 28;

constexpr int kFastestScroll = 24;  // pixels a frame
constexpr int kSettleFrames = 3;    // that a glitch of the scroll, or stale sprites after a blank screen, may last
constexpr int kFlickerFrames = 4;   // that the player may be unseen before it is looked for
constexpr int kJumpPixels = 48;     // the player cannot move this far between two sightings
constexpr int kEdgePixels = 40;
constexpr int kLongestFlip = 150;    // frames between leaving one screen and entering the next
constexpr int kChangedSquares = 12;  // of a Sample, that make it another picture

// Frames between probes: in doubt, after many have failed, and otherwise.
constexpr int kSoon = 16, kLater = 64, kRoutine = 128;
constexpr int kManyFailures = 16;

enum Button : u8 { kA = 0x01, kUp = 0x10, kDown = 0x20, kLeft = 0x40, kRight = 0x80 };

void count(int& frames) { frames = std::min(frames + 1, kMostFrames); }
void travel(int& place, int pixels) { place = std::clamp(place + pixels, -kMostPixels, kMostPixels); }

bool is_far(int dx, int dy, int reach = kJumpPixels) { return std::max(std::abs(dx), std::abs(dy)) > reach; }

// A player grows and ducks with its feet in place.
int y_of(const Box& box) { return box.bottom - std::min(8, box.height() / 2); }

}  // namespace

void Tracker::restart() {
    state_ = {};
    state_.values.missing_frames = state_.since_probe = kMostFrames;
    state_.values.player_x = kWidth / 2, state_.values.player_y = kHeight / 2;
    state_.interrupted = true;
    publish();
}

void Tracker::archive(Archive& archive) {
    State& s = state_;
    Values& v = s.values;
    for (int* place : {&v.camera_x, &v.camera_y, &s.seen_x, &s.seen_y})
        archive.number(*place, -kMostPixels - 512, kMostPixels + 512);
    for (int* place : {&v.player_x, &v.player_y, &s.scroll_x, &s.scroll_y, &s.box.left, &s.box.top, &s.box.right,
                       &s.box.bottom, &s.width, &s.height})
        archive.number(*place, 0, 511);
    for (int* counter : {&v.missing_frames, &v.ignored_frames, &v.blank_frames, &v.cuts, &v.respawns, &s.odd_frames,
                         &s.shown_frames, &s.since_probe, &s.failed_probes, &s.since_sample})
        archive.number(*counter, 0, kMostFrames);
    for (auto* moves : {&s.moves_x, &s.moves_y})
        for (int& move : *moves) archive.number(move, -kJumpPixels, kJumpPixels);
    for (bool* flag : {&s.interrupted, &s.disputed, &s.was_helpless}) archive.flag(*flag);
    archive.memory(s.own.bits);
    archive.memory(s.others.bits);
    archive.memory(s.sample);
    if (archive.loading()) publish();
}

void Tracker::update(Console& console) {
    State& s = state_;
    std::shift_right(s.moves_x.begin(), s.moves_x.end(), 1);
    std::shift_right(s.moves_y.begin(), s.moves_y.end(), 1);
    const Values& v = s.values;
    const int x = v.camera_x + v.player_x, y = v.camera_y + v.player_y;
    follow(console);
    const int dx = v.camera_x + v.player_x - x, dy = v.camera_y + v.player_y - y;
    s.moves_x[0] = is_far(dx, dy) ? 0 : dx, s.moves_y[0] = is_far(dx, dy) ? 0 : dy;
    publish();
}

void Tracker::publish() {
    Values& v = state_.values;
    v.speed_x = std::reduce(state_.moves_x.begin(), state_.moves_x.end());
    v.speed_y = std::reduce(state_.moves_y.begin(), state_.moves_y.end());
    std::memcpy(published_, &v, sizeof v);
}

void Tracker::follow(Console& console) {
    State& s = state_;
    Values& v = s.values;
    const Ppu& ppu = console.bus.ppu;
    Frame& now = frames_[newest_ = !newest_];
    now.sprites.read(ppu.oam(), field());
    now.player = 0;
    for (int* frames : {&v.missing_frames, &s.since_probe, &s.since_sample}) count(*frames);
    if (v.ignored_frames) count(v.ignored_frames);

    if (field().empty() || ppu.has_one_color()) {
        count(v.blank_frames);
        // Some games drop a frame to write to the PPU, and carry on.
        if (v.blank_frames > 1) s.shown_frames = s.failed_probes = 0, s.since_probe = kRoutine, s.interrupted = true;
        return;
    }
    v.blank_frames = 0;
    count(s.shown_frames);
    follow_camera();
    if (s.shown_frames < kSettleFrames || s.odd_frames) return;

    bool in_doubt = false;
    now.player = find_player(in_doubt);
    if (probe_is_due(in_doubt))
        if (const u64 found = probe(console, now.player)) now.player = found;
    if (now.player) move_player(sprites().box(now.player));
}

void Tracker::follow_camera() {
    State& s = state_;
    const int dx = moved_x(s.scroll_x, field().x), dy = moved_y(s.scroll_y, field().y);
    if (s.shown_frames < kSettleFrames) {
        // The scroll of a new picture is no travel.
    } else if (std::max(std::abs(dx), std::abs(dy)) <= kFastestScroll) {
        travel(s.values.camera_x, dx);
        travel(s.values.camera_y, dy);
    } else if (++s.odd_frames < kSettleFrames) {
        return;
    } else {
        s.interrupted = true;
    }
    s.scroll_x = field().x, s.scroll_y = field().y, s.odd_frames = 0;
}

// Returns the player's sprites, judged by their looks and places. Sets `in_doubt` if a probe could do better.
u64 Tracker::find_player(bool& in_doubt) const {
    const State& s = state_;
    const int missing = s.values.missing_frames;
    const auto is_own = [&](const Sprite& sprite) { return s.own.has(sprite.look()); };
    const auto is_other = [&](const Sprite& sprite) { return s.others.has(sprite.look()); };
    const u64 own = sprites().where(is_own), others = sprites().where(is_other);

    // Of the groups with the player's looks: the largest where the player was, or else the nearest. Looks that were
    // also seen elsewhere, such as those of a thrown weapon, count for less.
    const auto distance = [&](const Box& box) { return std::abs(box.x() - s.box.x()) + std::abs(box.y() - s.box.y()); };
    u64 found = sprites().best_group(own, [&](u64 group, const Box& box) {
        const u64 unique = group & ~others;
        if (box.gap(s.box) > (unique ? std::min(4 * missing, 16) : -2)) return unique ? -distance(box) : kNoScore;
        return (std::popcount(group) + 4 * std::popcount(unique)) * 512 - distance(box);
    });
    if (std::popcount(found & ~others) >= std::popcount(found & others)) found &= ~others;
    const Box box = sprites().box(found);
    const bool is_near = found && box.gap(s.box) <= 16;
    in_doubt = s.interrupted || (found && !is_near);
    const bool is_unique = found & ~others;
    if (is_near && is_unique && box.width() >= s.width && box.height() >= s.height) return found;

    // A new pose: sprites that were never seen elsewhere, where the player was.
    if (!s.interrupted && missing <= 2 * kFlickerFrames) {
        const u64 fresh =
            ~own & ~others & sprites().where([&](const Sprite& sprite) { return sprite.box.gap(s.box) < -1; });
        in_doubt |= fresh != 0;
        const u64 pose =
            sprites().best_group(fresh | (is_near && is_unique ? found : 0), [&](u64 group, const Box& each) {
                const bool fits = !is_fragment(each) && each.width() <= s.width + 16 && each.height() <= s.height + 16;
                return fits ? std::popcount(group) * 512 - distance(each) : kNoScore;
            });
        if (pose) return pose;
    }
    in_doubt |= !found && missing > kFlickerFrames;
    // While the player flickers, something else with its looks is not the player.
    const bool is_whole = box.width() >= s.width && box.height() >= s.height && std::popcount(found) > 1;
    return is_near || is_whole || missing > kSoon ? found : 0;
}

bool Tracker::probe_is_due(bool in_doubt) const {
    const State& s = state_;
    if (!in_doubt && !s.failed_probes && !s.disputed) return s.since_probe >= kRoutine;
    return s.since_probe >= (s.failed_probes < kManyFailures ? kSoon : kLater);
}

// Learns the player's looks by experiment. Returns its sprites in this frame, or 0 if that did not tell.
u64 Tracker::probe(Console& console, u64 supposed) {
    State& s = state_;
    if (!probe_) probe_ = std::make_unique<Probe>(console);
    // A comes second, as it often fires a shot, which would be taken for the player.
    const bool with_a = s.failed_probes % 2;
    const bool is_followed = !s.interrupted && (supposed || s.values.missing_frames <= kSoon);
    const Box expected = !is_followed ? Box{} : supposed ? sprites().box(supposed) : s.box;
    const Answer answer = probe_->run(console, kRight | kDown, kLeft | kUp | (with_a ? kA : 0), expected);
    s.since_probe = 0;
    s.values.ignored_frames = answer.moved ? 0 : std::max(s.values.ignored_frames, 1);
    if (answer.box.empty()) return count(s.failed_probes), 0;

    // It takes two answers in a row to give up the sprites that were being followed.
    const bool is_elsewhere = !is_followed || answer.box.gap(expected) > kJumpPixels;
    s.failed_probes = 0;
    s.disputed = is_followed && is_elsewhere && !s.disputed;
    if (s.disputed) return 0;
    if (is_elsewhere && (is_followed || s.interrupted)) s.own = s.others = {};
    // What touches the player may answer with it.
    const bool has_own_look = !std::ranges::all_of(answer.looks, [&](int look) { return s.others.has(look); });
    if (!has_own_look && !supposed && !is_elsewhere) return 0;  // it passed by while the player blinked
    for (const int look : answer.looks)
        if (!has_own_look || !s.others.has(look)) s.own.add(look), s.others.remove(look);
    s.width = answer.box.width(), s.height = answer.box.height();
    if (!is_elsewhere) return 0;

    // The answer came a few frames from now, so the player may be in another pose and a little way off.
    const auto near = [&](int gap) {
        return sprites().where([&](const Sprite& each) { return each.box.gap(answer.box) < gap; });
    };
    const u64 known = near(16) & sprites().where([&](const Sprite& sprite) { return s.own.has(sprite.look()); });
    return known ? known : near(-2);
}

void Tracker::move_player(const Box& box) {
    State& s = state_;
    Values& v = s.values;
    account_for_jump(box);
    const int x = v.camera_x + box.x(), y = v.camera_y + y_of(box);
    // A screen that is redrawn bit by bit has the player waiting at its edge, and must not replace the sample yet.
    const bool has_moved = x != s.seen_x || y != s.seen_y;
    if (s.since_sample >= 8 && has_moved) s.sample = sample(), s.since_sample = 0;
    s.box = box, s.seen_x = x, s.seen_y = y, s.interrupted = false;
    s.was_helpless = v.ignored_frames > 2 * kSoon;
    v.player_x = box.x(), v.player_y = y_of(box), v.missing_frames = 0;
    if (s.disputed || is_fragment(box)) return;
    for (const Sprite& sprite : sprites())
        if (sprite.box.gap(box) > 16) s.others.add(sprite.look());
}

// If the player or the picture has changed at a stroke, decides whether that was a step to the next screen, a cut or
// a respawn.
void Tracker::account_for_jump(const Box& box) {
    State& s = state_;
    Values& v = s.values;
    const int dx = v.camera_x + box.x() - s.seen_x, dy = v.camera_y + y_of(box) - s.seen_y;
    const int screen_dx = box.x() - v.player_x, screen_dy = y_of(box) - v.player_y;
    const int reach = v.missing_frames > 1 ? kJumpPixels : kJumpPixels * 2 / 3;
    const bool has_jumped = is_far(dx, dy, reach) && is_far(screen_dx, screen_dy, reach);
    if (!has_jumped && !s.interrupted) return;

    const Sample now = sample();
    int changed = 0;
    for (size_t i = 0; i < now.size(); ++i) changed += now[i] != s.sample[i];
    const bool is_first = s.box.empty(), is_new_picture = changed >= kChangedSquares;
    const bool is_quick = !is_first && !s.was_helpless && v.missing_frames <= kLongestFlip;
    const bool crossed_x = is_quick && std::abs(dx) > kWidth - (std::abs(dy) <= kJumpPixels ? 2 : 1) * kEdgePixels;
    const bool crossed_y = is_quick && std::abs(dy) > kHeight / 2 + 16 && std::abs(dx) <= kJumpPixels / 2;
    s.sample = now, s.since_sample = 0;
    if (crossed_x || crossed_y) {
        if (is_new_picture && crossed_x) travel(v.camera_x, dx < 0 ? kWidth : -kWidth);
        if (is_new_picture && crossed_y) travel(v.camera_y, dy < 0 ? kHeight : -kHeight);
    } else if (is_first || (is_new_picture && s.interrupted)) {
        v.camera_x = field().x, v.camera_y = field().y;
        if (!is_first) count(v.cuts);
    } else if (has_jumped) {
        count(v.respawns);
    }
}

Tracker::Sample Tracker::sample() const {
    Sample tiles{};
    for (int row = (field().top + 15) / 16; row < field().bottom / 16; ++row)
        for (int column = 0; column < 16; ++column)
            tiles[row * 16 + column] = field().square_at(column * 16, row * 16).tiles[0];
    return tiles;
}

}  // namespace nes::screen
