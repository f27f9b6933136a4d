#include <atomic>
#include <mutex>

#include "convert.hpp"
#include "core/checks.hpp"

namespace covey::python {
namespace {

CfTreeOptions tree_options(const py::dict& given) {
  const Parameters parameters(given);
  CfTreeOptions options;
  options.threshold = parameters.real("threshold");
  options.branching_factor = parameters.count("branching_factor");
  if (!parameters.is_none("max_subclusters"))
    options.max_subclusters = parameters.count("max_subclusters", 1);
  return options;
}

// A tree that Python threads share. The lock is only ever awaited without the GIL.
class SharedTree {
 public:
  explicit SharedTree(CfTree tree) : tree_(std::move(tree)) {}

  template <class Body>
  auto use(py::handle settings, const Body& body) {
    return run(settings, [&](const Execution& execution) {
      const std::lock_guard<std::recursive_mutex> lock(mutex_);
      // A signal handler runs in the midst of a call, on the thread that holds the lock.
      if (in_use_) throw std::runtime_error("The model cannot be used from within its own partial_fit.");
      in_use_ = true;
      const std::unique_ptr<bool, void (*)(bool*)> release(&in_use_, [](bool* flag) { *flag = false; });
      return body(tree_, execution);
    });
  }

  template <class Result>
  Result read(Result (CfTree::*method)() const) {
    return use(py::make_tuple(1, py::none()),
               [&](const CfTree& tree, const Execution&) { return (tree.*method)(); });
  }

  std::atomic<std::size_t> batches{0};

 private:
  CfTree tree_;
  std::recursive_mutex mutex_;
  bool in_use_ = false;
};

template <class T>
std::vector<T> stored(const py::dict& state, const char* name) {
  const auto array = py::array_t<T, py::array::c_style>::ensure(state[name]);
  require(static_cast<bool>(array), "The stored CF-tree is corrupt: ", name, " is not an array of its type.");
  return {array.data(), array.data() + array.size()};
}

std::unique_ptr<SharedTree> from_state(const py::dict& given) {
  CfTreeState state;
  state.options = tree_options(given);
  state.node_sizes = stored<std::uint64_t>(given, "node_sizes");
  state.weights = stored<double>(given, "weights");
  state.means.values = stored<double>(given, "means");
  state.means.rows = state.weights.size();
  state.means.cols = Parameters(given).count("n_features");
  state.scatters = stored<double>(given, "scatters");
  state.leaf_order = stored<std::uint64_t>(given, "leaf_order");
  return std::make_unique<SharedTree>(CfTree(state));
}

py::dict to_state(SharedTree& shared) {
  CfTreeState state = shared.read(&CfTree::state);
  const std::size_t limit = state.options.max_subclusters;
  py::dict out;
  out["threshold"] = state.options.threshold;
  out["branching_factor"] = state.options.branching_factor;
  out["max_subclusters"] = limit > 0 ? py::cast(limit) : py::none();
  out["n_features"] = state.means.cols;
  out["node_sizes"] = to_numpy(std::move(state.node_sizes));
  out["weights"] = to_numpy(std::move(state.weights));
  out["means"] = to_numpy(std::move(state.means));
  out["scatters"] = to_numpy(std::move(state.scatters));
  out["leaf_order"] = to_numpy(std::move(state.leaf_order));
  return out;
}

}  // namespace

void register_birch(py::module_& module) {
  module.def("label_subclusters",
             [](py::handle x, const py::dict& given, py::handle sizes, py::handle settings) {
               const DataView centers = data_view(x);
               const std::size_t n_clusters = Parameters(given).count("n_clusters");
               const Span<double> weights = weights_view(sizes);
               return to_numpy(run(settings, [&](const Execution& execution) {
                 return label_subclusters(centers, n_clusters, weights, execution);
               }));
             });

  py::class_<SharedTree>(module, "CfTree")
      .def(py::init([](py::handle x, const py::dict& given) {
        const DataView points = data_view(x);
        check_shape(points);
        return std::make_unique<SharedTree>(CfTree(points.cols(), tree_options(given)));
      }))
      .def_static("from_state", from_state)
      .def("state", to_state)
      .def("insert",
           [](SharedTree& shared, py::handle x, py::handle sample_weight, py::handle settings) {
             const DataView points = data_view(x);
             const Span<double> weights = weights_view(sample_weight);
             shared.use(settings, [&](CfTree& tree, const Execution& execution) {
               tree.insert(points, weights, execution);
               ++shared.batches;
             });
           })
      .def("merge",
           [](SharedTree& shared, SharedTree& other, py::handle settings) {
             // Through a copy, so that no thread holds two locks.
             const CfTree copy(other.read(&CfTree::state));
             shared.use(settings, [&](CfTree& tree, const Execution& execution) {
               tree.merge(copy, execution);
               ++shared.batches;
             });
           })
      .def("rebuilt",
           [](SharedTree& shared, const py::dict& given, py::handle settings) {
             const CfTreeOptions options = tree_options(given);
             return shared.use(settings, [&](const CfTree& tree, const Execution& execution) {
               return std::make_unique<SharedTree>(tree.rebuilt(options, execution));
             });
           })
      .def("subclusters",
           [](SharedTree& shared) {
             Subclusters found = shared.read(&CfTree::subclusters);
             return py::make_tuple(to_numpy(std::move(found.centers)), to_numpy(std::move(found.weights)));
           })
      .def("threshold", [](SharedTree& shared) { return shared.read(&CfTree::threshold); })
      .def_property_readonly("batches", [](const SharedTree& shared) { return shared.batches.load(); });
}

}  // namespace covey::python
