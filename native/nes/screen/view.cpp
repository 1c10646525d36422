// What a release has computed here never changes, since trained networks depend on it.
#include "nes/screen/view.h"

#include <bit>
#include <cmath>
#include <stdexcept>

namespace nes::screen {
namespace {

constexpr int kCells = View::kRows * View::kColumns, kMaxStack = 1024;
enum Plane { kEdge, kFirstCode, kSecondCode, kShape, kIdentity };
static_assert(kIdentity + 1 == View::kPlanes);
// The codes are faint beside the edges. Stronger ones let a network learn places by heart, and it generalises less.
constexpr float kCodeScale = 0.15f;

// The nearest object is reported for each of the four palettes, and apart from those for flat, wide objects.
constexpr int kFlat = 4, kKinds = 5;
constexpr float kNearPixels = 80;
enum Feature {
    kX,
    kY,
    kOffsetX,
    kOffsetY,
    kSpeedX,
    kSpeedY,
    kHoldsA,
    kUnseen,
    kNearest,
    kFeatures = kNearest + 3 * kKinds
};

u64 mixed(u64 hash, u64 more) {
    hash = (hash ^ more) * 0x9E3779B97F4A7C15;
    return hash ^ hash >> 29;
}

// A pattern is known by its pixels and not by its number, which means something else once banks are switched.
struct Pattern {
    explicit Pattern(const u8* bytes) {
        u64 planes[2];
        std::memcpy(planes, bytes, sizeof planes);
        hash = mixed(mixed(1, planes[0]), planes[1]);
        has_detail = planes[0] + 1 > 1 || planes[1] + 1 > 1;  // unless each plane is all zeros or all ones
    }
    u64 hash;
    bool has_detail;
};

// From -1 to 1, by one byte of a hash.
float uniform(u64 hash, int byte) { return float(u8(hash >> 8 * byte)) / 127.5f - 1; }
float sign(bool positive) { return positive ? 1 : -1; }

// Returns how much of a square's top row of pixels differs from the row above. What can be stood on or run into has a
// straight edge on the grid, and scenery such as clouds, bushes and trunks seldom has.
float top_edge(const Field& field, const Field::Square& square, const Field::Square& above) {
    int pixels = 0;
    for (int side = 0; side < 2; ++side) {
        const u8 *own = field.pattern(field.tile_table | square.tiles[side] << 4),
                 *other = field.pattern(field.tile_table | above.tiles[2 + side] << 4);
        const int differing = square.palette == above.palette ? (own[0] ^ other[7]) | (own[8] ^ other[15]) : 0xFF;
        pixels += std::popcount(u8(differing & (own[0] | own[8])));
    }
    return float(pixels * pixels) / 256;
}

// The grid's corner on the screen. Cells are the 16-pixel squares of the nametables, of which games build their levels.
struct Corner {
    int x, y;
};

void fill_background(const Field& field, Corner corner, float* planes) {
    // Rows past the play field repeat its edge, so that ground and pits stay in view at the top of a jump.
    const int top = field.top + (-(field.y + field.top) & 15),
              bottom = field.bottom - ((field.y + field.bottom) & 15) - 16;
    for (int row = 0; row < View::kRows; ++row) {
        const int y = std::max(std::min(corner.y + 16 * row, bottom), top);
        for (int column = 0; column < View::kColumns; ++column) {
            const int x = corner.x + 16 * column;
            if (x <= -16 || x >= kWidth) continue;  // off the screen, the nametables may be out of date
            const Field::Square square = field.square_at(x, y);
            u64 hash = 0;
            bool has_detail = false;
            for (const int tile : square.tiles) {
                const Pattern pattern(field.pattern(field.tile_table | tile << 4));
                hash = mixed(hash, pattern.hash);
                has_detail |= pattern.has_detail;
            }
            float* cell = planes + row * View::kColumns + column;
            cell[kEdge * kCells] = top_edge(field, square, field.square_at(x, y - 16));
            if (!has_detail) continue;
            // The parts of one thing, such as a ledge's ends and middle, share a palette and get similar codes.
            cell[kFirstCode * kCells] = (sign(square.palette & 1) + uniform(hash, 7)) * kCodeScale;
            cell[kSecondCode * kCells] = (sign(square.palette & 2) + uniform(hash, 6)) * kCodeScale;
        }
    }
}

// An object is a group of touching sprites with one palette.
void add_objects(const Sprites& sprites, u64 set, Corner corner, int player_x, int player_y, float* planes,
                 float* nearest) {
    for (int palette = 0; palette < 4; ++palette) {
        u64 rest = set & sprites.where([&](const Sprite& sprite) { return sprite.palette() == palette; });
        while (rest) {
            const u64 group = sprites.take_group(rest);
            const Box box = sprites.box(group);
            const bool is_flat = box.width() >= 3 * box.height();
            u64 hash = 0;  // the largest, which depends neither on the sprites' order nor on their number
            sprites.each(group, [&](const Sprite& sprite) { hash = std::max(hash, Pattern(sprite.pattern).hash); });
            const float identity = (float(palette) - 1.5f) / 2 + uniform(hash, 3) / 4;

            // It marks the cells under it, less a margin, so that an object of 16 pixels marks one.
            const int margin_x = std::min(box.width() / 2, 8), margin_y = std::min(box.height() / 2, 8);
            const int first_row = std::max((box.top + margin_y - corner.y) >> 4, 0);
            const int last_row = std::min((box.bottom - margin_y - corner.y) >> 4, View::kRows - 1);
            const int first_column = std::max((box.left + margin_x - corner.x) >> 4, 0);
            const int last_column = std::min((box.right - margin_x - corner.x) >> 4, View::kColumns - 1);
            for (int row = first_row; row <= last_row; ++row)
                for (int column = first_column; column <= last_column; ++column) {
                    float* cell = planes + row * View::kColumns + column;
                    cell[kShape * kCells] = sign(is_flat), cell[kIdentity * kCells] = identity;
                }

            // A cell is too coarse to time a jump by.
            const float right = float(box.x() - player_x) / kNearPixels,
                        below = float(box.y() - player_y) / kNearPixels;
            const float nearness = 1 - std::sqrt(right * right + below * below);
            float* best = nearest + 3 * (is_flat ? kFlat : palette);
            if (nearness > best[0]) best[0] = nearness, best[1] = right, best[2] = below;
        }
    }
}

}  // namespace

View::View(int player_row, int player_column, int stack)
    : player_row_(player_row), player_column_(player_column), stack_(stack) {
    if (player_row < 0 || player_row >= kRows || player_column < 0 || player_column >= kColumns || stack < 1 ||
        stack > kMaxStack)
        throw std::invalid_argument("the sizes in the screen view do not agree");
}

size_t View::size() const { return kPlanes * kCells + stack_ * kFeatures; }

void View::update(const Tracker& tracker, bool holds_a, bool fill, float* view) const {
    float *const oldest = view + kPlanes * kCells, *const newest = oldest + (stack_ - 1) * kFeatures;
    std::copy(oldest + kFeatures, newest + kFeatures, oldest);
    std::fill(view, oldest, 0.0f);
    std::fill_n(newest, kFeatures, 0.0f);

    const Values& values = tracker.values();
    const Field& field = tracker.field();
    const int x = values.player_x, y = values.player_y;
    const int offset_x = (field.x + x) & 15, offset_y = (field.y + y) & 15;
    const auto speed = [](int pixels) { return std::clamp(float(pixels) / 12, -4.0f, 4.0f); };
    newest[kX] = float(x) / 128 - 1, newest[kY] = float(y) / 120 - 1;
    newest[kOffsetX] = float(offset_x) / 8 - 1, newest[kOffsetY] = float(offset_y) / 8 - 1;
    newest[kSpeedX] = speed(values.speed_x), newest[kSpeedY] = speed(values.speed_y);
    newest[kHoldsA] = holds_a, newest[kUnseen] = values.missing_frames > 1;

    if (!values.blank_frames && !field.empty()) {
        const Corner corner{x - offset_x - 16 * player_column_, y - offset_y - 16 * player_row_};
        fill_background(field, corner, view);
        const Frame &now = tracker.frame(), &before = tracker.frame_before();
        // Games that have too many sprites show some of them only in every other frame.
        const u64 flickering = ~before.player & before.sprites.where([&](const Sprite& sprite) {
            return std::ranges::none_of(now.sprites,
                                        [&](const Sprite& other) { return sprite.box.gap(other.box) < 0; });
        });
        add_objects(before.sprites, flickering, corner, x, y, view, newest + kNearest);
        add_objects(now.sprites, ~now.player, corner, x, y, view, newest + kNearest);
    }
    if (fill)
        for (float* slot = oldest; slot < newest; slot += kFeatures) std::copy_n(newest, kFeatures, slot);
}

}  // namespace nes::screen
