#include "compiler/fuse/cluster.h"

#include <algorithm>

#include "compiler/fuse/rules/rules.h"

namespace npu {
namespace {

/// A matrix product with fewer MACs costs less on the host than a trip to the device.
constexpr std::int64_t kLightMacs = 1 << 18;

/// Why the device cannot run the cluster, or "" if it can. Tries its rule on a scratch network.
std::string find_obstacle(const Graph& graph, const Cluster& cluster) {
  Network scratch;
  scratch.model.segments.emplace_back();
  Builder builder(graph, scratch);
  try {
    build_cluster(builder, cluster);
    return "";
  } catch (const Unsupported& obstacle) {
    return obstacle.what();
  }
}

struct Neighbours {
  std::vector<std::size_t> before;
  std::vector<std::size_t> after;
};

std::vector<Neighbours> find_neighbours(const Graph& graph, const std::vector<Cluster>& clusters) {
  std::vector<Neighbours> neighbours(clusters.size());
  std::map<std::string, std::size_t> writers;
  for (std::size_t i = 0; i < clusters.size(); ++i) {
    for (const std::string& name : clusters[i].inputs(graph)) {
      if (!writers.contains(name)) continue;
      neighbours[i].before.push_back(writers[name]);
      neighbours[writers[name]].after.push_back(i);
    }
    for (const std::string& name : clusters[i].nodes.back()->outputs) writers[name] = i;
  }
  return neighbours;
}

bool is_light(const Graph& graph, const Cluster& cluster) {
  return !cluster.core->is_any({"Conv", "ConvTranspose"}) &&
         count_macs(graph, *cluster.core) < kLightMacs;
}

}  // namespace

std::vector<Placement> partition(const Graph& graph, const std::vector<Cluster>& clusters) {
  std::vector<Placement> places;
  places.reserve(clusters.size());
  for (const Cluster& cluster : clusters) places.push_back({find_obstacle(graph, cluster)});

  const std::vector<Neighbours> neighbours = find_neighbours(graph, clusters);
  const auto all_on_host = [&](const std::vector<std::size_t>& list) {
    return !list.empty() &&
           std::ranges::all_of(list, [&](std::size_t i) { return places[i].is_on_host(); });
  };
  for (bool changed = true; changed;) {
    changed = false;
    for (std::size_t i = 0; i < clusters.size(); ++i) {
      if (places[i].is_on_host() || !is_light(graph, clusters[i])) continue;
      if (!all_on_host(neighbours[i].before) && !all_on_host(neighbours[i].after)) continue;
      places[i].host_reason = "it is light, and lies beside host nodes";
      changed = true;
    }
  }
  // In a segment the host goes first, so it sees the device's results only in the next.
  for (std::size_t i = 0; i < clusters.size(); ++i) {
    for (const std::size_t before : neighbours[i].before) {
      const bool comes_back = places[i].is_on_host() && !places[before].is_on_host();
      places[i].segment =
          std::max(places[i].segment, places[before].segment + (comes_back ? 1 : 0));
    }
  }
  return places;
}

}  // namespace npu
