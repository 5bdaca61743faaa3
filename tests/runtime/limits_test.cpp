// What is refused before a parser, or ONNX Runtime, gets the bytes.
#include "runtime/format/binary.h"
#include "runtime/format/validate.h"
#include "runtime/format/wire.h"
#include "tests/support/helpers.h"
#include "tests/support/models.h"
#include "tests/support/wire_writing.h"

namespace npu::test {
namespace {

std::string repeated(const std::string& text, std::int64_t count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

/// A graph's field with one node that has this attribute.
std::string node_with(const std::string& attribute) {
  return delimited_field(1, delimited_field(5, attribute));
}

std::string model_of(const std::string& graph) {
  return delimited_field(7, graph);
}

std::string refusal_of_host_graph(const std::string& onnx) {
  Model model = toy_detector();
  model.segments[0].host = HostGraph{onnx};
  return error_of([&] { parse_binary(serialize_binary(model), "m.npu"); });
}

TEST(Wire, ReadsEachKindOfFieldAndNoCutOffOne) {
  const std::string message = varint_field(1, 300) + delimited_field(20, "text") +
                              "\x1D"
                              "1234" +
                              "\x21"
                              "12345678";
  std::vector<WireField> fields;
  const auto keep = [&](const WireField& field) {
    fields.push_back(field);
    return true;
  };
  ASSERT_TRUE(for_each_field(message, keep));
  ASSERT_EQ(fields.size(), 4U);
  EXPECT_EQ(fields[0].varint, 300U);
  EXPECT_EQ(fields[1].bytes, "text");
  EXPECT_EQ(fields[3].whole.size(), 9U);
  int whole = 0;
  for (std::size_t size = 1; size < message.size(); ++size)
    whole += for_each_field(message.substr(0, size), keep) ? 1 : 0;
  EXPECT_EQ(whole, 3);
}

TEST(OnnxSurvey, AllowsEachLimitAndNoMore) {
  EXPECT_EQ(find_excess(model_of(repeated(delimited_field(1, ""), kMaxNodes))), std::nullopt);
  EXPECT_EQ(find_excess(model_of(repeated(delimited_field(1, ""), kMaxNodes + 1))),
            "more than 100,000 nodes");
  std::string graph;
  for (int depth = 0; depth < kMaxNesting; ++depth) graph = node_with(delimited_field(6, graph));
  EXPECT_EQ(find_excess(model_of(graph)), std::nullopt);
  EXPECT_EQ(find_excess(model_of(node_with(delimited_field(6, graph)))),
            "subgraphs more than 16 deep");
}

TEST(HostGraphs, NameNoFileWhereverATensorLies) {
  for (const std::string& tensor : {varint_field(14, 1), delimited_field(13, "")}) {
    const std::string in_graph = delimited_field(5, tensor);
    for (const std::string& graph :
         {in_graph, delimited_field(15, delimited_field(2, tensor)),
          node_with(delimited_field(5, tensor)), node_with(delimited_field(10, tensor)),
          node_with(delimited_field(22, delimited_field(1, tensor))),
          node_with(delimited_field(6, in_graph)), node_with(delimited_field(11, in_graph))}) {
      EXPECT_THAT(refusal_of_host_graph(model_of(graph)), HasSubstr("names a file of weights"));
    }
  }
  EXPECT_EQ(find_outside_reference(model_of(delimited_field(5, varint_field(14, 0)))),
            std::nullopt);
}

TEST(HostGraphs, NameNoLibraryOrLocaleAndAreOnnx) {
  const auto locale = [](const std::string& name) {
    return model_of(node_with(delimited_field(1, "locale") + delimited_field(4, name)));
  };
  EXPECT_THAT(refusal_of_host_graph(locale("../own")), HasSubstr("a locale by its path"));
  EXPECT_EQ(find_outside_reference(locale("en_US")), std::nullopt);
  EXPECT_THAT(refusal_of_host_graph(model_of(delimited_field(1, delimited_field(4, "EPContext")))),
              HasSubstr("compiled file"));
  EXPECT_THAT(refusal_of_host_graph(delimited_field(25, "")), HasSubstr("has functions"));
  EXPECT_THAT(refusal_of_host_graph(std::string("\x14\0\0\0ORTM", 8)), HasSubstr("is not ONNX"));
}

}  // namespace
}  // namespace npu::test
