#include "nes/rules/tile_view.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <stdexcept>

namespace nes::rules {
namespace {

constexpr double kNearPixels = 80;
constexpr int kMaxStack = 1024;
enum Feature { kPlayerY, kOffsetInBlock, kHoldsA, kNearestEnemy, kNearestPlatform = 6, kGridFeatures = 9 };

constexpr int kFinePixels = 32, kFineBins = 16, kCoarsePixels = 256, kCoarseBins = 32, kSceneBits = 8;
constexpr int kPlaceSize = kFineBins + kCoarseBins + kSceneBits;
constexpr int kMapRows = 6, kMapColumns = 7, kMapPlayerRow = 3, kMapPlayerColumn = 2, kMapPixels = 24;
constexpr int kMapSize = kMapRows * kMapColumns;
constexpr float kChangeGain = 2;
constexpr int kCountBins = 8;

// NaN gives the lower limit.
float limited(double value) { return float(std::min(std::max(-TileView::kLimit, value), TileView::kLimit)); }

// Marks things in the grid. A cell is too coarse to time a jump by, so the nearest also goes to `nearest`, in pixels.
void add_things(const TileView::Grid& grid, const TileView::Things& things, const Program::Results& results,
                const State& s, float* cells, float* nearest) {
    const auto present = results.row(things.present), xs = results.row(things.x), ys = results.row(things.y);
    double best[3] = {};  // nearness, ahead, below
    for (size_t slot = 0; slot < xs.size(); ++slot) {
        if (!present[present.size() > 1 ? slot : 0]) continue;
        const i64 column = (xs[slot] >> 4) - (s.x >> 4) + grid.player_column;
        const i64 row = (ys[slot] >> 4) - (s.y >> 4) + grid.player_row;
        if (column >= 0 && column < grid.columns && row >= 0 && row < grid.rows)
            cells[row * grid.columns + column] = things.solid ? 1 : -1;
        const double ahead = double(xs[slot] - s.x) / kNearPixels, below = double(ys[slot] - s.y) / kNearPixels;
        const double nearness = 1 - std::sqrt(ahead * ahead + below * below);
        if (nearness > best[0]) best[0] = nearness, best[1] = ahead, best[2] = below;
    }
    if (best[0] > nearest[0]) std::transform(best, best + 3, nearest, limited);
}

void fill_grid(const TileView::Grid& grid, const Program::Results& results, const State& s, float* cells,
               float* features) {
    std::ranges::transform(results.row(grid.blocks), cells, [&](i64 block) { return grid.meaning[block & 255]; });
    features[kPlayerY] = limited(double(s.y) / 120 - 1);
    features[kOffsetInBlock] = limited(double(s.x & 15) / 8 - 1);
    features[kHoldsA] = s.holds_a;
    std::fill(features + kNearestEnemy, features + kGridFeatures, 0.0f);
    for (const TileView::Things& things : grid.things)
        add_things(grid, things, results, s, cells, features + (things.solid ? kNearestPlatform : kNearestEnemy));
}

// Returns a point's share of something that is this many pixels away.
float share(i64 pixels, int spacing) { return 1 - float(std::abs(pixels)) / float(spacing); }

void fill_place(const State& s, float* place) {
    std::fill_n(place, kPlaceSize, 0.0f);
    const u64 measure = s.measure, bin = measure / kFinePixels;
    place[bin % kFineBins] = share(measure % kFinePixels, kFinePixels);
    place[(bin + 1) % kFineBins] = 1 - place[bin % kFineBins];
    place[kFineBins + measure / kCoarsePixels % kCoarseBins] = 1;
    for (int bit = 0; bit < kSceneBits; ++bit) place[kFineBins + kCoarseBins + bit] = float(s.scene >> bit & 1);
}

// Spreads each thing over the four nearest points of a map that moves with the player, pixel by pixel.
void add_to_map(const TileView::Things& things, const Program::Results& results, const State& s, float* map) {
    const auto present = results.row(things.present), xs = results.row(things.x), ys = results.row(things.y);
    for (size_t slot = 0; slot < xs.size(); ++slot) {
        if (!present[present.size() > 1 ? slot : 0]) continue;
        // From one point before the first, so that what is just outside the map fades in.
        const u64 x = xs[slot] - s.x + (kMapPlayerColumn + 1) * kMapPixels;
        const u64 y = ys[slot] - s.y + (kMapPlayerRow + 1) * kMapPixels;
        for (const u64 row : {y / kMapPixels, y / kMapPixels + 1})
            for (const u64 column : {x / kMapPixels, x / kMapPixels + 1})
                if (row - 1 < kMapRows && column - 1 < kMapColumns)
                    map[(row - 1) * kMapColumns + column - 1] += (things.solid ? 1 : -1) *
                                                                 share(y - row * kMapPixels, kMapPixels) *
                                                                 share(x - column * kMapPixels, kMapPixels);
    }
}

// Writes the map of things, and after it the change since the last step.
void fill_map(const TileView::Grid& grid, const Program::Results& results, const State& s, bool first, float* map) {
    float now[kMapSize] = {};
    for (const TileView::Things& things : grid.things) add_to_map(things, results, s, now);
    for (int i = 0; i < kMapSize; ++i) {
        const float value = std::clamp(now[i], -1.0f, 1.0f);
        map[kMapSize + i] = first ? 0 : kChangeGain * (value - map[i]);
        map[i] = value;
    }
}

// Writes the numbers of deadly and of solid things, one-hot. They include the things outside the grid.
void fill_counts(const TileView::Grid& grid, const Program::Results& results, float* bins) {
    std::ptrdiff_t counts[2] = {};
    for (const TileView::Things& things : grid.things)
        counts[things.solid] += std::ranges::count_if(results.row(things.present), std::identity{});
    std::fill_n(bins, 2 * kCountBins, 0.0f);
    for (const int solid : {0, 1}) bins[solid * kCountBins + std::min<int>(counts[solid], kCountBins - 1)] = 1;
}

}  // namespace

size_t TileView::size() const {
    return cells() + stack * step_size() + (with_place ? kPlaceSize + (grid ? 2 * (kMapSize + kCountBins) : 0) : 0);
}

size_t TileView::step_size() const { return (grid ? kGridFeatures : 0) + features.size(); }

std::vector<int> TileView::checked_inputs(const Program& program) const {
    bool valid = stack >= 1 && stack <= kMaxStack;
    std::vector<int> inputs = features;
    if (grid) {
        valid &= grid->rows > 0 && program.size(grid->blocks) == i64{grid->rows} * grid->columns;
        inputs.push_back(grid->blocks);
        for (const Things& things : grid->things) {
            const int slots = program.size(things.x), flags = program.size(things.present);
            valid &= program.size(things.y) == slots && (flags == slots || flags == 1);
            inputs.insert(inputs.end(), {things.present, things.x, things.y});
        }
    }
    if (!valid) throw std::invalid_argument("the sizes in the tile view do not agree");
    return inputs;
}

void TileView::update(const Program::Results& results, const State& state, bool fill, float* view) const {
    const size_t step = step_size();
    float *const oldest = view + cells(), *const newest = oldest + (stack - 1) * step;
    std::copy(oldest + step, newest + step, oldest);
    if (grid) fill_grid(*grid, results, state, view, newest);
    float* feature = newest + step - features.size();
    for (const int index : features) *feature++ = limited(as_real(results[index]));
    if (fill)
        for (float* slot = oldest; slot < newest; slot += step) std::copy_n(newest, step, slot);
    if (with_place) fill_place(state, newest + step);
    if (!(with_place && grid)) return;
    fill_map(*grid, results, state, fill, newest + step + kPlaceSize);
    fill_counts(*grid, results, newest + step + kPlaceSize + 2 * kMapSize);
}

}  // namespace nes::rules
