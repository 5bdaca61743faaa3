#include "runtime/tracking/assignment.h"

#include <algorithm>
#include <cmath>

namespace npu {
namespace {

/// Adds rows one by one, each along the cheapest path of exchanges. Every row has a column of its
/// own beyond the real ones, which stands for no pair.
class Auction {
 public:
  explicit Auction(const std::vector<std::vector<double>>& gains)
      : gains_(gains),
        real_(static_cast<int>(gains[0].size())),
        prices_(real_ + gains.size()),
        owners_(prices_.size(), -1),
        columns_(gains.size(), -1) {}

  std::vector<int> solve() {
    for (int row = 0; row < std::ssize(gains_); ++row) add_row(row);
    for (int& column : columns_) column = column < real_ ? column : -1;
    return columns_;
  }

 private:
  [[nodiscard]] double cost(int row, int column) const {
    if (column >= real_) return column - real_ == row ? prices_[column] : HUGE_VAL;
    return gains_[row][column] > 0 ? prices_[column] - gains_[row][column] : HUGE_VAL;
  }

  void add_row(int first) {
    const auto count = static_cast<int>(prices_.size());
    std::vector<double> distances(count, HUGE_VAL);
    std::vector<int> reached_from(count);
    std::vector<bool> is_settled(count);
    int nearest = -1;
    for (int row = first; row >= 0; row = owners_[nearest]) {
      const double start = nearest < 0 ? 0 : distances[nearest] - cost(row, nearest);
      nearest = -1;
      for (int column = 0; column < count; ++column) {
        if (is_settled[column]) continue;
        if (const double distance = start + cost(row, column); distance < distances[column]) {
          distances[column] = distance;
          reached_from[column] = row;
        }
        if (nearest < 0 || distances[column] < distances[nearest]) nearest = column;
      }
      is_settled[nearest] = true;
    }
    for (int column = 0; column < count; ++column) {
      if (is_settled[column]) prices_[column] += distances[nearest] - distances[column];
    }
    for (int column = nearest; column >= 0;) {
      owners_[column] = reached_from[column];
      std::swap(column, columns_[reached_from[column]]);
    }
  }

  const std::vector<std::vector<double>>& gains_;
  int real_;
  std::vector<double> prices_;
  std::vector<int> owners_;
  std::vector<int> columns_;
};

}  // namespace

std::vector<int> assign(const std::vector<std::vector<double>>& gains) {
  return gains.empty() ? std::vector<int>() : Auction(gains).solve();
}

}  // namespace npu
