#include <algorithm>
#include <unordered_map>

#include "frontend/python/core/constants.h"
#include "frontend/python/core/program.h"
#include "frontend/python/core/state.h"
#include "frontend/python/language/attributes.h"
#include "frontend/python/language/calls.h"
#include "frontend/python/language/containers.h"
#include "frontend/python/language/frame.h"
#include "frontend/python/language/iteration.h"
#include "frontend/python/language/operators.h"
#include "frontend/python/language/table.h"
#include "ir/evaluate.h"

namespace treadle::python {
namespace {

bool is_recursing() {
  const auto& calls = state().calls;
  return std::ranges::any_of(calls, [&](PyObject* f) { return std::ranges::count(calls, f) > 1; });
}

bool is_flag(const Expr& condition) {
  return (condition.is(Op::Not) ? condition[0] : condition).var() != nullptr;
}

}  // namespace

Value Frame::evaluate(const Node& node) {
  static const std::unordered_map<std::string_view, Value (Frame::*)(const Node&)> handlers{
      {"Name", &Frame::read},
      {"Constant", &Frame::literal},
      {"JoinedStr", &Frame::formatted},
      {"BinOp", &Frame::operation},
      {"UnaryOp", &Frame::operation},
      {"BoolOp", &Frame::logic},
      {"Compare", &Frame::comparison},
      {"IfExp", &Frame::conditional},
      {"Call", &Frame::invocation},
      {"Attribute", &Frame::member},
      {"Subscript", &Frame::member},
      {"Tuple", &Frame::display},
      {"List", &Frame::display},
      {"Dict", &Frame::display},
      {"Slice", &Frame::display},
      {"NamedExpr", &Frame::named},
      {"Yield", &Frame::yield},
      {"YieldFrom", &Frame::yield},
      {"ListComp", &Frame::comprehension},
      {"DictComp", &Frame::comprehension},
      {"GeneratorExp", &Frame::comprehension},
      {"Lambda", &Frame::closure},
  };
  const At at(where(node));
  const auto handler = handlers.find(node.kind());
  if (handler != handlers.end()) return (this->*handler->second)(node);
  if (node.kind().starts_with("Set")) refuse("cannot compile a set", "Use a tuple or a list.");
  unsupported("this expression");
}

Expr Frame::test(const Node& node) {
  const At at(where(node));
  if (node.is("UnaryOp") && node["op"].is("Not")) return negation(test(node["operand"]));
  if (!node.is("BoolOp")) return truth(evaluate(node));
  return truth(logic_from(node.list("values"), 0, node["op"].is("And"), true));
}

Value Frame::fork(const Expr& condition, FunctionRef<Value()> then, FunctionRef<Value()> otherwise,
                  Live live) {
  if (!hinted_value(condition)) return branch(condition, then, otherwise, live);
  const auto as_in_this_call = [&] {
    return decide(settled(condition)).value_or(false) ? then() : otherwise();
  };
  // Sizes that end a recursion decide the program's structure.
  if (condition.constant() != nullptr || is_recursing()) return as_in_this_call();
  const Expr asked = is_flag(condition) ? settled(condition) : condition;
  if (proves(asked) || proves(negation(asked))) return as_in_this_call();
  store_pending();
  const size_t journal_size = state().journal.size();
  try {
    return branch(asked, then, otherwise, live);
  } catch (const CompileError&) {
    undo_to(journal_size);
    return as_in_this_call();
  }
}

Values Frame::evaluate_all(const Nodes& nodes) {
  Values values;
  for (const Node& node : nodes) {
    if (node.is("Starred")) {
      for (Value& item : items_of(evaluate(node["value"]))) values.push_back(std::move(item));
    } else {
      values.push_back(evaluate(node));
    }
  }
  return values;
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): it is one of the handlers.
Value Frame::literal(const Node& node) { return from_constant(node.field("value")); }

Value Frame::formatted(const Node& node) {
  std::string text;
  for (const Node& piece : node.list("values")) {
    const bool is_field = piece.is("FormattedValue");
    if (is_field && piece.number("conversion") != -1) unsupported("a conversion in an f-string");
    Values arguments{evaluate(is_field ? piece["value"] : piece)};
    if (is_field && piece["format_spec"]) arguments.push_back(evaluate(piece["format_spec"]));
    text += text_of(fold_call(object_at("format"), {arguments})).value_or("");
  }
  return text_value(text);
}

Value Frame::operation(const Node& node) {
  if (node["op"].is("Not")) return test(node);
  if (node.is("UnaryOp")) return operate(node["op"].kind(), {evaluate(node["operand"])});
  return operate(node["op"].kind(), {evaluate(node["left"]), evaluate(node["right"])});
}

Value Frame::logic(const Node& node) {
  return logic_from(node.list("values"), 0, node["op"].is("And"), false);
}

Value Frame::logic_from(const Nodes& operands, size_t first, bool is_and, bool only_truth) {
  const At at(where(operands[first]));
  Value left = only_truth ? Value(test(operands[first])) : evaluate(operands[first]);
  if (first + 1 == operands.size()) return left;
  const Expr holds = truth(left);
  return fork(
      is_and ? holds : negation(holds),
      [&] { return logic_from(operands, first + 1, is_and, only_truth); },
      [&] { return only_truth ? Value(!is_and) : left; });
}

Value Frame::comparison(const Node& node) {
  return comparison_from(node, 0, evaluate(node["left"]));
}

Value Frame::comparison_from(const Node& node, size_t first, const Value& left) {
  const Nodes operators = node.list("ops");
  const Node operand = node.list("comparators")[first];
  const bool is_last = first + 1 == operators.size();
  const bool searches_set = operand.is("Set") && operators[first].kind().ends_with("In");
  const Value right = searches_set ? Tuple{evaluate_all(operand.list("elts"))} : evaluate(operand);
  if (!is_last) materialise(right, "tmp");
  Value result = operate(operators[first].kind(), {left, right});
  if (is_last) return result;
  return branch(
      truth(result), [&] { return comparison_from(node, first + 1, right); },
      [&] { return result; });
}

Value Frame::conditional(const Node& node) {
  return fork(
      test(node["test"]), [&] { return evaluate(node["body"]); },
      [&] { return evaluate(node["orelse"]); });
}

Value Frame::invocation(const Node& node) {
  const Node function = node["func"];
  // The method of a Choice is looked up for each case, together with its call.
  const Value owner = function.is("Attribute") ? evaluate(function["value"]) : Value();
  const auto method = [&](const Value& of) {
    const At at(where(function));
    return get_attribute(of, function.text("attr"));
  };
  const Value callee = !function.is("Attribute") ? evaluate(function)
                       : owner.is<Choice>()      ? Value()
                                                 : method(owner);
  refuse_unless_callable(callee);
  Arguments arguments{evaluate_all(node.list("args"))};
  for (const Node& keyword : node.list("keywords")) {
    const Value value = evaluate(keyword["value"]);
    if (const std::string name = keyword.text("arg"); !name.empty()) {
      arguments.keywords.emplace_back(name, value);
    } else {
      std::ranges::move(keywords_of(value), std::back_inserter(arguments.keywords));
    }
  }
  if (!owner.is<Choice>()) return call(callee, arguments);
  return dispatch(owner, [&](const Value& chosen) { return call(method(chosen), arguments); });
}

Value Frame::member(const Node& node) {
  const Value owner = evaluate(node["value"]);
  if (node.is("Attribute")) return get_attribute(owner, node.text("attr"));
  return get_item(owner, evaluate(node["slice"]));
}

Value Frame::display(const Node& node) {
  if (node.is("Tuple")) return Tuple{evaluate_all(node.list("elts"))};
  if (node.is("List")) return new_list(evaluate_all(node.list("elts")));
  if (node.is("Slice")) {
    const auto bound = [&](const char* name) {
      return node[name] ? evaluate(node[name]) : Value();
    };
    return Slice{bound("lower"), bound("upper"), bound("step")};
  }
  Value dict = new_dict();
  const Nodes keys = node.list("keys");
  const Nodes values = node.list("values");
  for (size_t k = 0; k < keys.size(); ++k) {
    if (keys[k]) {
      const Value key = evaluate(keys[k]);
      set_item(dict, key, evaluate(values[k]));
    } else {
      for (const auto& [key, item] : entries_of(evaluate(values[k]))) set_item(dict, key, item);
    }
  }
  return dict;
}

Value Frame::named(const Node& node) {
  assign(node["target"], evaluate(node["value"]));
  return read(node["target"]);
}

Value Frame::yield(const Node& node) {
  if (consumer_ == nullptr) {
    refuse("cannot compile a generator that Python would iterate", "Return a list or an array.");
  }
  const Value value = node["value"] ? evaluate(node["value"]) : Value();
  if (node.is("Yield")) {
    (*consumer_)(value);
  } else {
    for_each_item(value, *consumer_);
  }
  return {};
}

Value Frame::comprehension(const Node& node) {
  const Nodes clauses = node.list("generators");
  const Value iterable = evaluate(clauses[0]["iter"]);
  materialise(iterable, "tmp");
  Frame inner(definition_, std::make_shared<Scope>(node, scope_, scope_->function));
  const auto produce = [inner, node, iterable](Consumer consumer) mutable {
    inner.generate(node, 0, iterable, consumer);
  };
  Value generator = new_iterator(produce);
  if (node.is("GeneratorExp")) return generator;
  if (node.is("DictComp")) return dict_of(generator);
  const bool keeps_length = clauses.size() == 1 && clauses[0].list("ifs").empty();
  return list_of(generator, keeps_length ? known_length(iterable) : Expr());
}

void Frame::generate(const Node& node, size_t level, const Value& iterable, Consumer consumer) {
  static const NameSet none;
  const Nodes clauses = node.list("generators");
  const Node& clause = clauses[level];
  const Live live{scope_.get(), &none};
  const auto body = [&](const Value& item, Exits exits) {
    assign(clause["target"], item);
    for (const Node& condition : clause.list("ifs")) {
      branch(test(condition), [] { return Value(); }, [&]() -> Value { exits.next->jump(); });
    }
    if (level + 1 < clauses.size()) {
      generate(node, level + 1, evaluate(clauses[level + 1]["iter"]), consumer);
    } else {
      consumer(node.is("DictComp") ? Tuple{{evaluate(node["key"]), evaluate(node["value"])}}
                                   : evaluate(node["elt"]));
    }
  };
  LoopInfo info{.at_top = live, .in_body = live, .after = live, .unroll_up_to = few_items};
  if (clause["target"].is("Name")) info.counter = clause["target"].text("id");
  for_each(iterable, body, info);
}

Value Frame::closure(const Node& node) {
  const Node parameters = node["args"];
  Function function{{node, definition_.file}, scope_, scope_->function};
  const Value positional = Tuple{evaluate_all(parameters.list("defaults"))};
  const Value by_keyword = new_dict();
  const Nodes names = parameters.list("kwonlyargs");
  const Nodes defaults = parameters.list("kw_defaults");
  for (size_t k = 0; k < names.size(); ++k) {
    if (defaults[k]) set_item(by_keyword, text_value(names[k].text("arg")), evaluate(defaults[k]));
  }
  materialise(positional, "default");
  function.defaults = [=](bool keyword_only) { return keyword_only ? by_keyword : positional; };
  const bool holds_values = !positional.as<Tuple>()->items.empty() || !names.empty();
  return Callable{
      [function](const Arguments& arguments) { return inline_call(function, arguments); },
      holds_values ? now() : scope_->birth};
}

}  // namespace treadle::python
