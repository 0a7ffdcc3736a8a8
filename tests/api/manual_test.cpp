// The C++ that the manual shows. tests/docs checks that the pages quote it word for word.

#include "api/graphs.h"

namespace treadle::graphs {
namespace {

TEST(TheManual, BuildsAndCallsAGraph) {
  ir::Function graph{"scale"};
  const ir::Expr n = ir::Var("n");  // Takes its value from the first argument.
  const ir::Buffer x = add_array(graph, "x", ir::Type::Float64, {n});
  const ir::Expr factor = add_scalar(graph, "factor", ir::Type::Float64);
  ir::Builder builder(here());
  builder.loop("i", 0, n, [&](const ir::Expr& i) { builder.store(x, {i}, factor * load(x, {i})); });
  graph.body = builder.finish();

  std::vector<double> data{1, 2, 3};
  const Callable scale = Compiler().compile(graph, {.target = "cpu"});  // Or "cuda".
  scale({Value::host(data.data(), {3}), 0.5});

  EXPECT_THAT(data, ElementsAre(0.5, 1, 1.5));
}

TEST(TheManual, SendsOneProductToTheGpu) {
  Matrices builder;
  const View a = builder.whole(builder.in);
  const View x = builder.whole(builder.in);
  const View y = builder.whole(builder.out);
  builder.add(ir::Library{"cuda.gemm", {y}, {a, x}});
  const Callable square = Compiler().compile(builder.graph(), {.interpret = true});
  EXPECT_THAT(output(square, 2, 2), ElementsAre(2, 3, 6, 11));
}

TEST(TheManual, MultipliesFragments) {
  Matrices builder;
  const Var lane("lane");
  const Buffer left = builder.allocate("left", Type::Float16, {16, 16});
  const Buffer right = builder.allocate("right", Type::Float16, {16, 8});
  const Buffer result = builder.allocate("result", Type::Float32, {16, 8});
  builder.map({16, 16}, [&](const Exprs& i) { builder.store(left, i, cast(left.type(), i[0])); });
  builder.map({16, 8}, [&](const Exprs& i) { builder.store(right, i, cast(right.type(), i[1])); });
  const Stmt warp = builder.nested([&] {
    const ir::MmaShape& shape = *ir::widest_mma(ir::Type::Float16, 90);
    const ir::Fragment a(builder, shape, ir::Role::A, lane);
    const ir::Fragment b(builder, shape, ir::Role::B, lane);
    const ir::Fragment c(builder, shape, ir::Role::C, lane);
    a.load([&](auto& i, auto& k) { return ir::load(left, {i, k}); });
    b.load([&](auto& k, auto& j) { return ir::load(right, {k, j}); });
    c.fill(ir::constant(shape.sum, 0));
    c.mma(a, b);
    c.store([&](auto& i, auto& j, auto& sum) { builder.store(result, {i, j}, sum); });
  });
  builder.add(Map{{{lane, 0, warp_size, Schedule::BlockX}}, warp});
  builder.each([&](const Expr& i, const Expr& j) {
    builder.store(builder.out, {i, j}, cast(Type::Float64, load(result, {i, j})));
  });
  const Callable product = Compiler().compile(
      builder.graph(), {.target = "cuda", .architecture = "sm_90", .interpret = true});
  EXPECT_THAT(output(product, 3, 3), ElementsAre(0, 0, 0, 0, 16, 32, 0, 32, 64));
}

Function halve_by_multiplying(const Function& function, passes::Remarks& remarks) {
  return function.with_body(rewrite(function.body, [&](const Stmt& stmt) {
    const auto change = [&](const Expr& e) {
      if (!e.is(Op::Div) || !is_float(e.type()) || e.operands()[1] != constant(e.type(), 2))
        return e;
      remarks.done(stmt.where(), "multiplies by 0.5 instead of dividing by 2");
      return e.operands()[0] * constant(e.type(), 0.5);
    };
    return map_exprs(stmt, [&](const Expr& whole) { return rewrite(whole, change); });
  }));
}

void register_serial(Context& context) {
  const auto cpu = context.target("cpu").pipeline;
  context.add(Target{"serial", /*on_gpu=*/false, [cpu](const ir::Function& f, Machines machines) {
                       machines.cpu.threads = 1;
                       return cpu(f, machines);
                     }});
}

TEST(TheManual, AddsAPass) {
  Matrices m;
  m.each([&](const Expr& i, const Expr& j) {
    m.store(m.out, {i, j}, load(m.in, {i, j}) / constant(Type::Float64, 2));
  });
  passes::Remarks remarks;
  const Function graph = halve_by_multiplying(m.graph(), remarks);
  EXPECT_THAT(print(graph), HasSubstr("0.5"));
  EXPECT_EQ(output(Compiler().compile(graph, {.interpret = true}), 2, 3), counting(6, 0.5));
}

TEST(TheManual, AddsATarget) {
  Context context = Context::standard();
  register_serial(context);
  const Compiler compiler(context);
  const auto has_threads = [&](const char* target) {
    return compiler.source(doubling(), {target}).host.find("->parallel_for(") != std::string::npos;
  };
  EXPECT_EQ(has_threads("cpu"), runtime::cpu().threads > 1);
  EXPECT_FALSE(has_threads("serial"));
  EXPECT_EQ(output(compiler.compile(doubling(), {"serial"}), 2, 3), counting(6, 2));
}

}  // namespace
}  // namespace treadle::graphs
