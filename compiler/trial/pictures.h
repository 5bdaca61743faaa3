// The pictures on which the float model is tried, and its runs on them.
#pragma once

#include <map>
#include <optional>

#include "compiler/data/samples.h"
#include "compiler/data/synthetic_text.h"
#include "compiler/head/picture.h"
#include "runtime/detections/annotation.h"

namespace npu {

/// The usual ways to normalise small inputs, for a model of this colour order.
std::vector<PictureOptions> list_normalizations(ColorOrder color);

class TrialPictures {
 public:
  enum class Series : std::uint8_t {
    kPlain,
    kMirrored,
    kMoved,   ///< Mirrored, smaller and off the centre.
    kDimmed,  ///< Mirrored, a little larger, and darker.
    kSigns,   ///< With lines of text in front.
    kLines,   ///< Nothing but a line of text.
  };

  /// Takes some of the user's samples, resized as `steps` say, or else synthetic pictures. Float
  /// arrays count as far as they can be turned back into pixels, which `told` may say how to do.
  TrialPictures(const Graph& graph, const Preprocessing& steps, const PictureOptions& told,
                const std::vector<SampleSource>& sources, const Workers& workers);

  [[nodiscard]] const std::vector<Image>& images() const { return images_; }
  /// Whether they are the user's.
  [[nodiscard]] bool are_real() const { return are_real_; }
  /// Whether the model takes minutes over them. That is not worth it for the few objects that it
  /// would see in synthetic ones.
  [[nodiscard]] bool are_costly() const;
  /// Whether they came as arrays, which are in the model's colour order already.
  [[nodiscard]] bool are_arrays() const { return are_arrays_; }
  /// Whether the user's samples were pixels, and so need a preprocessing.
  [[nodiscard]] bool were_normalized() const { return were_normalized_; }
  /// The normalisation that float arrays have been through, if it shows.
  [[nodiscard]] const PictureOptions& found_normalization() const { return found_; }

  /// For Series::kSigns and Series::kLines.
  [[nodiscard]] WrittenPicture write(Series series, int index) const;
  /// Where a box of a plain picture lies in the moved one.
  [[nodiscard]] Box moved(const Box& box) const;

  /// Has later runs take only a third of the pictures, or all again.
  void set_quick(bool is_quick) { is_quick_ = is_quick; }

  /// The named values for each picture of a series. They last until a call with other `steps`.
  const std::vector<NamedArrays>& run(const Preprocessing& steps, Series series,
                                      std::vector<std::string> names);

  [[nodiscard]] const Graph& graph() const { return graph_; }
  [[nodiscard]] const Workers& workers() const { return workers_; }

 private:
  void take_samples(const PictureOptions& told, const std::vector<SampleSource>& sources,
                    int count);
  [[nodiscard]] Image make(Series series, int index) const;

  const Graph& graph_;
  Preprocessing steps_;
  const Workers& workers_;
  std::vector<Image> images_;  ///< At the model's size.
  bool is_quick_ = false;
  bool are_real_ = false;
  bool are_arrays_ = false;
  bool were_normalized_ = false;
  PictureOptions found_;
  std::string last_steps_;
  std::map<std::pair<Series, std::vector<std::string>>, std::vector<NamedArrays>> runs_;
};

}  // namespace npu
