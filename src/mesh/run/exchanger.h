#pragma once

#include <treadle/runtime/stream.h>

#include <string_view>

#include "mesh/program.h"
#include "mesh/run/communicator.h"
#include "mesh/run/messages.h"

namespace treadle::mesh {

/// Does one rank's part in Movements and reductions, on arrays of either side.
class Exchanger {
 public:
  Exchanger(Communicator& communicator, std::span<const Step> steps, runtime::Stream stream)
      : communicator_(communicator), steps_(steps), stream_(stream) {}
  Exchanger(const Exchanger&) = delete;
  Exchanger& operator=(const Exchanger&) = delete;
  ~Exchanger();

  /// Serves `mesh.start`, `mesh.finish` and `mesh.combine`.
  void call(std::string_view name, std::span<const tr_value> operands);

  /// A whole Movement whose numbers are constants.
  void move(const Movement& movement, const tr_value& target, const tr_value& source);

  Communicator& communicator() const { return communicator_; }
  runtime::Stream stream() const { return stream_; }

 private:
  /// A Movement's messages, which are planned anew only when its numbers change.
  struct Passage {
    std::vector<int64_t> numbers;
    std::vector<size_t> varying;  ///< Where the operands go among those.
    Messages messages;
    /// While it is under way: memory for all its messages.
    runtime::Block room;
    int32_t side = TR_HOST;
  };

  Passage& passage_for(size_t step, std::span<const tr_value> operands);
  /// Null arrays make it hollow.
  void start(Passage& passage, size_t element, const tr_value* target, const tr_value* source);
  void finish(Passage& passage, size_t element, const tr_value* target);
  /// Between `array` and the message's place.
  void copy(const Passage& passage, const Message& message, size_t element, const tr_value* array,
            bool packs);
  void combine(const Step& step, const tr_value& array, size_t bytes);

  Communicator& communicator_;
  std::span<const Step> steps_;
  runtime::Stream stream_;
  std::vector<std::unique_ptr<Passage>> passages_;
  Passage single_;  ///< For move() and combine().
};

/// The value of an int64 scalar.
inline int64_t integer_in(const tr_value& scalar) { return static_cast<int64_t>(scalar.scalar[0]); }

}  // namespace treadle::mesh
