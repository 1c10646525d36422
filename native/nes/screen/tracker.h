// Follows the camera and the player of any game, from what the game tells the PPU. Nothing is drawn.
// It runs once a frame and is part of a console's state, so its values depend only on the inputs since power-on.
// docs/nes/games.md describes the values.
#pragma once

#include "nes/screen/probe.h"

namespace nes::screen {

// In the order of TRACKED in fctui/nes/games/expressions.py.
struct Values {
    i32 camera_x, camera_y, player_x, player_y, missing_frames, ignored_frames, blank_frames, cuts, respawns;
    i32 speed_x, speed_y;  // pixels in the last four frames
};
static_assert(sizeof(Values) <= kTrackedSize);

struct Frame {
    Sprites sprites;
    u64 player = 0;  // those of them that are the player
};

class Tracker {
public:
    // `published` is kTrackedSize bytes, which always hold a copy of the values.
    explicit Tracker(u8* published) : published_(published) { restart(); }

    void restart();
    void archive(Archive& archive);
    // Call it after each frame, which the PPU must have shown to `finder`.
    void update(Console& console);

    const Values& values() const { return state_.values; }
    // Snapshots do not hold these three. So that this never shows, each step forgets the frames before it.
    const Field& field() const { return finder.field(); }
    const Frame& frame() const { return frames_[newest_]; }
    const Frame& frame_before() const { return frames_[!newest_]; }
    void begin_step() { frames_[newest_].sprites.clear(); }

    FieldFinder finder;

private:
    struct Looks {
        std::array<u8, kLooks / 8> bits;
        bool has(int look) const { return bits[look >> 3] >> (look & 7) & 1; }
        void add(int look) { bits[look >> 3] |= u8(1 << (look & 7)); }
        void remove(int look) { bits[look >> 3] &= u8(~(1 << (look & 7))); }
    };
    // A tile from each 16-pixel square of the screen.
    using Sample = std::array<u8, 16 * 15>;

    struct State {
        Values values;
        int scroll_x, scroll_y;  // as last accepted
        int odd_frames;          // for which the scroll has been far from that
        int shown_frames;        // since the last blank frame
        bool interrupted;        // whether the screen went blank or the scroll jumped since the player was last seen
        Box box;                 // the player's, as last seen; empty until one is found
        int seen_x, seen_y;      // the player's place in the level then
        int width, height;       // the player's, as last probed
        int since_probe, failed_probes;
        bool disputed;      // whether the last probe found the player elsewhere
        bool was_helpless;  // whether the pad was long ignored when the player was last seen, as in a death
        Looks own, others;  // of sprites that answered to the pad, and of those seen far from the player
        Sample sample;      // of the picture in which the player last moved
        int since_sample;
        std::array<int, 4> moves_x, moves_y;  // the player's in the last frames, newest first
    };

    const Sprites& sprites() const { return frame().sprites; }
    void follow(Console& console);
    void follow_camera();
    u64 find_player(bool& in_doubt) const;
    bool is_fragment(const Box& box) const { return 3 * box.width() * box.height() < state_.width * state_.height; }
    bool probe_is_due(bool in_doubt) const;
    u64 probe(Console& console, u64 supposed);
    void move_player(const Box& box);
    void account_for_jump(const Box& box);
    Sample sample() const;
    void publish();

    u8* const published_;
    State state_{};
    Frame frames_[2];
    bool newest_ = false;
    std::unique_ptr<Probe> probe_;  // made when first needed
};

}  // namespace nes::screen
