#include "compiler/graph/graph.h"
#include "compiler/head/recognize.h"
#include "media/input_files.h"
#include "media/numpy.h"
#include "tests/support/helpers.h"

namespace npu::test {
namespace {

std::vector<std::string> list_names(const std::filesystem::path& path) {
  std::vector<std::string> names;
  Reporter silent;
  for (const InputFile& file : list_input_files({path}, silent))
    names.push_back(file.path.filename());
  return names;
}

TEST(MetadataLabels, AreReadAsPythonOrJsonWritesThem) {
  EXPECT_THAT(parse_metadata_labels(R"({1: "kid's bike", 0: 'a, "b" 7', 2: 'caf\xe9 \'x\''})"),
              ElementsAre("a, \"b\" 7", "kid's bike", "café 'x'"));
  EXPECT_THAT(parse_metadata_labels(R"(["a", "\u00e9"])"), ElementsAre("a", "é"));
  EXPECT_THAT(parse_metadata_labels(R"({"0": "a"})"), ElementsAre("a"));
  for (const char* text : {"", "{1: 'a'}", "{0: 'a'", "'a'", "{0: ['a']}"}) {
    EXPECT_THAT(parse_metadata_labels(text), testing::IsEmpty()) << text;
  }
}

TEST(InputFiles, OfAFolderAreFoundAtAnyDepthAndCase) {
  TemporaryFolder folder;
  for (const char* name :
       {"b.JPG", "a/c.png", ".DS_Store", "._b.JPG", "labels.txt", "__MACOSX/d.jpg"})
    folder.write(name, "x");
  std::filesystem::create_directory_symlink(folder.path(), folder.path() / "loop");
  EXPECT_THAT(list_names(folder.path()), ElementsAre("c.png", "b.JPG"));
  struct : Reporter {
    void inform(const std::string& text) override { said = text; }
    std::string said;
  } listener;
  list_input_files({folder.path()}, listener);
  EXPECT_THAT(listener.said, HasSubstr("ignored 1 other"));
}

TEST(InputFiles, OfAListCountFromTheList) {
  TemporaryFolder folder;
  folder.write("sub/a b.jpg", "x");
  const std::string list =
      folder.write("list.txt", "\uFEFF# note\r\n\r\n“sub/a b.jpg”\r\nsub\\a b.jpg\r\n");
  Reporter silent;
  const std::vector<InputFile> found = list_input_files({list}, silent);
  ASSERT_EQ(found.size(), 2U);
  for (const InputFile& file : found) EXPECT_EQ(file.path, folder.path() / "sub/a b.jpg");
}

TEST(Npz, ReadsBackWhatWasWritten) {
  Array texts(ElementType::kString, {2});
  texts.strings = {"é😀", ""};
  const NamedArrays arrays = {{"/a/b:0", float_array({2, 1}, {1.5F, -2})},
                              {"scalar", Array(ElementType::kInt64, {})},
                              {"empty", Array(ElementType::kFloat16, {0, 4})},
                              {"texts", texts}};
  const TemporaryFolder folder;
  write_npz(folder.path() / "a.npz", arrays);
  NamedArrays read;
  for (auto& [name, reader] : open_arrays(folder.path() / "a.npz"))
    read[name] = reader.read(reader.shape());
  EXPECT_TRUE(read == arrays);
}

std::string npy_start(const std::string& header) {
  return std::string("\x93NUMPY\x01") + '\0' + static_cast<char>(header.size()) + '\0' + header;
}

TEST(Npy, ThatIsEmptyMayHaveHugeSizesInFortranOrder) {
  TemporaryFolder folder;
  const std::string file =
      npy_start("{'descr': '<f4', 'fortran_order': True, 'shape': (99999999999, 99999999999, 0)}");
  ArrayReader reader = open_arrays(folder.write("a.npy", file)).at("");
  EXPECT_EQ(reader.read(reader.shape()).size(), 0);
}

TEST(Npy, ThatIsDamagedSaysSo) {
  TemporaryFolder folder;
  const auto read = [&](const std::string& header, std::size_t bytes) {
    const std::string file = npy_start(header);
    return error_of([&] {
      ArrayReader reader =
          open_arrays(folder.write("a.npy", file + std::string(bytes, 'x'))).at("");
      reader.read(reader.shape());
    });
  };
  EXPECT_THAT(read("{'descr': '<f4', 'shape': (3,)}", 11), HasSubstr("cut off"));
  EXPECT_THAT(read("{'descr': '|O', 'shape': (3,)}", 24), HasSubstr("'|O'"));
  EXPECT_THAT(read("{'descr': '<f4', 'shape': (-3,)}", 0), HasSubstr("damaged header"));
  EXPECT_THAT(read("{'descr': '<f4', 'shape': (99999999999, 99999999999)}", 0), HasSubstr("2^28"));
  EXPECT_THAT(read("{'descr'", 0), HasSubstr("type"));
}

}  // namespace
}  // namespace npu::test
