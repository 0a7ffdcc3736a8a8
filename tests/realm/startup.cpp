// Flags, the machine, logging, and how a program ends.
#include <realm/cmdline.h>
#include <realm/id.h>

#include <filesystem>
#include <fstream>

#include "realm/program.h"

namespace Realm::test {
namespace {

using RealmProgram = Program;

class RealmProgramDeathTest : public Program {
 protected:
  void SetUp() override { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
};

TEST_F(RealmProgram, HasTheMachineThatItsFlagsAndPropertiesAskFor) {
  EXPECT_TRUE(runtime.get_module_config("core")->set_property("io", 2));
  EXPECT_FALSE(runtime.get_module_config("core")->set_property("colour", 2));
  start({"-ll:cpu", "2", "-ll:ncpu", "1", "-ll:util", "0", "-ll:csize", "1.5g", "-ll:rsize", "2",
         "-ll:bgwork", "4", "-own"});
  EXPECT_EQ(cpus.size(), 3U);
  EXPECT_EQ(processors(Processor::IO_PROC).size(), 2U);
  EXPECT_TRUE(processors(Processor::UTIL_PROC).empty());
  EXPECT_TRUE(ID(cpus[0]).is_processor());
  EXPECT_EQ(system.capacity(), size_t{3} << 29);
  EXPECT_EQ(memory(Memory::REGDMA_MEM).capacity(), size_t{2} << 20);
  auto best = Machine::MemoryQuery(Machine::get_machine()).best_affinity_to(cpus[0]);
  EXPECT_EQ(best.has_capacity(3 << 20).first(), system);
  EXPECT_EQ(best.next(system), Memory::NO_MEMORY);
}

TEST_F(RealmProgram, ReturnsTheCodeOfShutdownOnlyAfterWorkThatCanStillRun) {
  start();
  bool ran = false;
  spawn(
      cpus[1], [&] { ran = true; }, spawn(cpus[0], [&] {
        runtime.shutdown(Event::NO_EVENT, 3);
        usleep(10000);
      }));
  EXPECT_EQ(stop(), 3);
  EXPECT_TRUE(ran);
}

TEST_F(RealmProgram, LogsByLevelAndName) {
  const std::string path = testing::TempDir() + "realm_" + std::to_string(getpid());
  Logger loud("loud");
  start({"-level", "5,loud=info", "-logfile", path + "_%", "-logtime", "0"});
  loud.debug() << "no";
  loud.info("%d%s", 1, "%s");
  Logger("quiet").print() << "no";
  std::vector<std::string> back{"-logfile", "stdout", "-level", "print"};
  Logger::configure_from_cmdline(back);
  std::stringstream text;
  text << std::ifstream(path + "_0").rdbuf();
  std::filesystem::remove(path + "_0");
  EXPECT_THAT(text.str(), testing::MatchesRegex("\\[0 - [0-9a-f]+] \\{2}\\{loud}: 1%s\n"));
}

TEST(RealmParser, TakesItsOwnFlagsAndRefusesBadValues) {
  short count = 0;
  size_t bytes = 0;
  bool flag = false;
  CommandLineParser parser;
  parser.add_option_int("-n", count)
      .add_option_int_units("-b", bytes, 'k')
      .add_option_bool("-f", flag, true);
  std::vector<std::string> words{"a", "-n", "-7", "-f", "-b", "2MiB", "z"};
  EXPECT_TRUE(parser.parse_command_line(words));
  EXPECT_THAT(words, ElementsAre("a", "-f", "z"));
  EXPECT_EQ(std::tuple(count, bytes, flag), std::tuple(-7, 2U << 20, true));
  for (std::vector<std::string> bad : {std::vector<std::string>{"-n"},
                                       {"-n", "4x"},
                                       {"-n", "70000"},
                                       {"-n", "18446744073709551615"},
                                       {"-b", "1q"}})
    EXPECT_FALSE(parser.parse_command_line(bad)) << bad.back();
}

TEST(RealmSerializer, ReadsBackNestedContainersAndStopsAtTheEnd) {
  using Nested = std::map<std::string, std::vector<Rect<2>>>;
  const Nested written{{"a", {{{1, 2}, {3, 4}}}}, {"", {}}};
  Serialization::DynamicBufferSerializer out(1);
  ASSERT_TRUE(out << written);
  Nested read;
  EXPECT_FALSE(Serialization::FixedBufferDeserializer(out.get_buffer(), out.bytes_used() - 1) >>
               read);
  EXPECT_TRUE(Serialization::FixedBufferDeserializer(out.get_buffer(), out.bytes_used()) >> read);
  EXPECT_EQ(read, written);
}

TEST_F(RealmProgramDeathTest, NamesAFlagThatIsUnknownOrLeftOut) {
  EXPECT_EXIT(start({"-ll:cpus", "2"}), testing::ExitedWithCode(1), "there is no flag -ll:cpus");
  EXPECT_EXIT(start({"-ll:ocpu", "1"}), testing::ExitedWithCode(1), "OpenMP processors");
}

TEST_F(RealmProgramDeathTest, EndsOnAFailureThatNobodyAskedToHearOf) {
  EXPECT_DEATH((start(), cpus[0].spawn(99, nullptr, 0), stop()), "task 99 .* not registered");
  EXPECT_DEATH((start({"-ll:csize", "1k"}), holding(std::vector<int>(257)), stop()),
               "no room.*-ll:csize");
  EXPECT_DEATH((start(), runtime.shutdown(cancelled()), stop()), "cancelled");
}

}  // namespace
}  // namespace Realm::test
