#include "runtime/tracking/assignment.h"

#include <cmath>
#include <queue>
#include <utility>

namespace npu {
namespace {

/// The Hungarian method with shortest augmenting paths: it adds rows one by one, each along the
/// cheapest path of exchanges, and visits only the columns that those can reach. Every row has a
/// column of its own beyond the real ones, which stands for no pair.
class AssignmentSolver {
 public:
  AssignmentSolver(const std::vector<std::vector<Pairing>>& rows, int columns)
      : rows_(rows), real_(columns), columns_(columns + rows.size()), held_(rows.size(), {-1, 0}) {}

  std::vector<int> solve() {
    for (int row = 0; row < std::ssize(rows_); ++row) add_row(row);
    std::vector<int> columns;
    columns.reserve(held_.size());
    for (const Pairing& each : held_) columns.push_back(each.column < real_ ? each.column : -1);
    return columns;
  }

 private:
  struct Column {
    double price = 0;
    int owner = -1;
    // The state of the search for one row's path:
    double distance = HUGE_VAL;
    int reached_from = -1;
    double gain = 0;  ///< The gain of the pair with reached_from.
    bool is_settled = false;
  };
  using Entry = std::pair<double, int>;
  using Frontier = std::priority_queue<Entry, std::vector<Entry>, std::greater<>>;

  void reach(int row, double start, const Pairing& pairing, Frontier& frontier) {
    Column& column = columns_[pairing.column];
    const double distance = start + column.price - pairing.gain;
    if (column.is_settled || distance >= column.distance) return;
    if (column.reached_from < 0) reached_.push_back(pairing.column);
    column = {column.price, column.owner, distance, row, pairing.gain};
    frontier.emplace(distance, pairing.column);
  }

  void add_row(int first) {
    Frontier frontier;
    int nearest = -1;
    for (int row = first; row >= 0; row = columns_[nearest].owner) {
      const double start =
          nearest < 0 ? 0 : columns_[nearest].distance - columns_[nearest].price + held_[row].gain;
      reach(row, start, {real_ + row, 0}, frontier);
      for (const Pairing& pairing : rows_[row]) {
        if (pairing.gain > 0) reach(row, start, pairing, frontier);
      }
      while (columns_[frontier.top().second].is_settled) frontier.pop();
      nearest = frontier.top().second;
      columns_[nearest].is_settled = true;
    }
    const double length = columns_[nearest].distance;
    for (int index = nearest; index >= 0;) {
      Column& column = columns_[index];
      column.owner = column.reached_from;
      index = std::exchange(held_[column.owner], {index, column.gain}).column;
    }
    for (const int index : reached_) {
      Column& column = columns_[index];
      column = {column.price + (column.is_settled ? length - column.distance : 0), column.owner};
    }
    reached_.clear();
  }

  const std::vector<std::vector<Pairing>>& rows_;
  int real_;
  std::vector<Column> columns_;
  std::vector<Pairing> held_;  ///< Each row's current pairing.
  std::vector<int> reached_;
};

}  // namespace

std::vector<int> assign(const std::vector<std::vector<Pairing>>& rows, int columns) {
  return AssignmentSolver(rows, columns).solve();
}

}  // namespace npu
