// Python's and NumPy's functions that make iterators.

#include <algorithm>

#include "frontend/python/core/program.h"
#include "frontend/python/flow/loops.h"
#include "frontend/python/language/calls.h"
#include "frontend/python/language/iteration.h"
#include "frontend/python/language/operators.h"
#include "frontend/python/language/table.h"
#include "frontend/python/numpy/convert.h"
#include "frontend/python/numpy/indexing.h"

namespace treadle::python {
namespace {

Value sequence_iterator(Sequence sequence) {
  return Iterator{std::move(sequence), {}, new_box("iterator", {})};
}

bool is_generator(const Value& value) {
  return value.is<Iterator>() && !value.as<Iterator>()->sequence;
}

Value make_range(const Call& c) {
  if (!c.has("stop")) return Range{0, to_index(c[0]), 1};
  const Expr step = settled(to_index(c["step"]));
  check(ne(step, 0), "ValueError", "range() arg 3 must not be zero");
  return Range{to_index(c[0]), to_index(c["stop"]), step};
}

Value enumerate(const Call& c) {
  const Expr start = to_index(c["start"]);
  if (is_generator(c[0])) {
    return new_iterator([source = c[0], start](Consumer consumer) {
      const BoxPtr count = new_box("count", start);
      for_each_item(source, [&](const Value& item) {
        const Value position = count->value();
        set(count, to_index(position) + 1);
        consumer(Tuple{{position, item}});
      });
    });
  }
  Sequence result = to_sequence(c[0]);
  result.at = [inner = result, start](const Expr& k) {
    return Tuple{{k - inner.begin + start, inner.at(k)}};
  };
  return sequence_iterator(result);
}

Sequence zipped(const Values& iterables, bool strict) {
  std::vector<Sequence> parts;
  Sequence result{0, 0};
  for (const Value& iterable : iterables) {
    const Sequence& part = parts.emplace_back(to_sequence(iterable));
    const Expr length = part.length();
    if (parts.size() == 1) result.end = length;
    if (strict) check(eq(length, result.end), "ValueError", "zip() arguments differ in length");
    if (!expect(le(result.end, length))) result.end = simplified(min(result.end, length));
    result.constant_positions |= part.constant_positions;
  }
  result.at = [parts](const Expr& k) {
    Tuple tuple;
    for (const Sequence& part : parts) tuple.items.push_back(part.at(part.begin + k));
    return tuple;
  };
  return result;
}

/// The generator leads, since it may never end, or read what the loop's body changes.
Value zipped_around(const Values& before, const Value& generator, const Values& after) {
  const auto some = [](const Values& iterables) {
    return iterables.empty() ? std::nullopt : std::optional(zipped(iterables, false));
  };
  return new_iterator([generator, first = some(before), last = some(after)](Consumer consumer) {
    const auto has = [](const std::optional<Sequence>& side, const Expr& k) {
      return side ? lt(k, side->end) : ir::boolean(true);
    };
    const auto go_on = [] { return Value(); };
    const BoxPtr count = new_box("count", 0);
    const auto step = [&](const Value& item, Exits exits) {
      const auto stop = [&]() -> Value { exits.leave->jump(); };
      const Expr k = to_index(count->value());
      branch(has(last, k), go_on, stop);
      Values items = first ? items_of(first->at(k)) : Values();
      items.push_back(item);
      if (last) std::ranges::copy(items_of(last->at(k)), std::back_inserter(items));
      set(count, k + 1);
      consumer(Tuple{items});
      branch(has(first, k + 1), go_on, stop);
    };
    const auto run = [&] {
      for_each(generator, step);
      return Value();
    };
    branch(has(first, 0), run, go_on);
  });
}

Value zip(const Values& iterables, bool strict) {
  const auto generator = std::ranges::find_if(iterables, is_generator);
  if (strict || generator == iterables.end()) return sequence_iterator(zipped(iterables, strict));
  return zipped_around({iterables.begin(), generator}, *generator,
                       {generator + 1, iterables.end()});
}

Value reversed(const Call& c) {
  Sequence result = to_sequence(c[0]);
  result.at = [inner = result](const Expr& k) { return inner.at(inner.end - 1 - k); };
  result.end = result.end - std::exchange(result.begin, 0);
  return sequence_iterator(result);
}

Value mapped(const Call& c) {
  const Value tuples = zip(items_of(c[1]), false);
  if (is_generator(tuples)) {
    return new_iterator([tuples, function = c[0]](Consumer consumer) {
      for_each_item(tuples, [&](const Value& x) { consumer(call(function, {items_of(x)})); });
    });
  }
  Sequence result = to_sequence(tuples);
  result.at = [inner = result.at, function = c[0]](const Expr& k) {
    return call(function, {items_of(inner(k))});
  };
  return sequence_iterator(result);
}

Value filtered_items(const Call& c) {
  return new_iterator([test = c[0], iterable = c[1]](Consumer consumer) {
    for_each_item(iterable, [&](const Value& item) {
      const auto keep = [&] {
        consumer(item);
        return Value();
      };
      branch(truth(test.is_none() ? item : call(test, {{item}})), keep, [] { return Value(); });
    });
  });
}

/// The tuples of one item from each, as nested loops.
Value cartesian(const Values& iterables) {
  std::vector<Sequence> sequences;
  for (const Value& iterable : iterables) sequences.push_back(to_sequence(iterable));
  return new_iterator([sequences](Consumer consumer) {
    const std::function<void(const Values&)> extend = [&](const Values& chosen) {
      const At level(code().location());
      if (chosen.size() == sequences.size()) return consumer(Tuple{chosen});
      for_each(sequence_iterator(sequences[chosen.size()]), [&](const Value& item, Exits) {
        Values longer = chosen;
        longer.push_back(item);
        extend(longer);
      });
    };
    extend({});
  });
}

Value itertools_product(const Call& c) {
  const int64_t repeat = constant_of(to_index(c["repeat"]), "a count");
  return cartesian(items_of(operate("Mult", {c[0], repeat})));
}

Value all_indices(const Exprs& shape) {
  Values ranges;
  for (const Expr& extent : shape) ranges.emplace_back(Range{0, extent, 1});
  return cartesian(ranges);
}

Value ndindex(const Call& c) {
  const Values extents = items_of(c[0]);
  return all_indices(to_shape(extents.size() == 1 ? extents[0] : c[0]));
}

Value ndenumerate(const Call& c) {
  return new_iterator([array = to_array(c[0]).stored()](Consumer consumer) {
    for_each(all_indices(array.shape()),
             [&](const Value& i, Exits) { consumer(Tuple{{i, read_index(array, i)}}); });
  });
}

}  // namespace

Builtins iteration_builtins() {
  using C = const Call&;
  return {
      {"range", "start, stop=None, step=1", make_range, Builtin::TakesChoices},
      {"enumerate", "iterable, start=0", enumerate},
      {"zip", "*iterables, strict=False",
       [](C c) { return zip(items_of(c[0]), to_flag(c["strict"])); }},
      {"reversed", "sequence", reversed},
      {"map", "function, *iterables", mapped},
      {"filter", "function, iterable", filtered_items},
      {"itertools.product", "*iterables, repeat=1", itertools_product},
      {"numpy.ndindex", "*shape", ndindex},
      {"numpy.ndenumerate", "arr", ndenumerate},
  };
}

}  // namespace treadle::python
