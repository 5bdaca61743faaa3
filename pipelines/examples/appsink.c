/* Prints the boxes of a video, as they come out of a pipeline. It needs only GStreamer's headers.
 *
 *   cc appsink.c -o appsink $(pkg-config --cflags --libs gstreamer-app-1.0 gstreamer-video-1.0)
 *   ./appsink model.npu in.mp4
 */
#include <gst/app/gstappsink.h>
#include <gst/video/video.h>

static void print_boxes(GstBuffer* buffer, int number) {
  gpointer place = NULL;
  GstMeta* meta = NULL;
  while ((meta = gst_buffer_iterate_meta_filtered(buffer, &place,
                                                  GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE))) {
    GstVideoRegionOfInterestMeta* box = (GstVideoRegionOfInterestMeta*)meta;
    const GstStructure* detection = gst_video_region_of_interest_meta_get_param(box, "detection");
    double score = 0;
    if (detection == NULL || !gst_structure_get_double(detection, "confidence", &score)) continue;
    g_print("frame %d: %s %.2f at %u %u, size %u %u\n", number, g_quark_to_string(box->roi_type),
            score, box->x, box->y, box->w, box->h);
  }
}

int main(int count, char** words) {
  gst_init(&count, &words);
  if (count != 3) {
    g_printerr("usage: appsink MODEL.npu VIDEO\n");
    return 2;
  }
  GError* error = NULL;
  GstElement* pipeline = gst_parse_launch(
      "filesrc name=file ! decodebin ! npuinfer name=infer ! npunms ! appsink name=out sync=false "
      "max-buffers=4",
      &error);
  if (error != NULL) {
    g_printerr("error: %s\n", error->message);
    return 1;
  }
  gst_child_proxy_set(GST_CHILD_PROXY(pipeline), "infer::model-file", words[1], "file::location",
                      words[2], NULL);
  GstElement* sink = gst_bin_get_by_name(GST_BIN(pipeline), "out");
  gst_element_set_state(pipeline, GST_STATE_PLAYING);

  /* An error does not end the wait for a sample, so that is kept short. */
  GstMessage* failure = gst_bus_pop_filtered(GST_ELEMENT_BUS(pipeline), GST_MESSAGE_ERROR);
  for (int number = 0; failure == NULL && !gst_app_sink_is_eos(GST_APP_SINK(sink));) {
    GstSample* sample = gst_app_sink_try_pull_sample(GST_APP_SINK(sink), GST_SECOND / 10);
    if (sample != NULL) {
      print_boxes(gst_sample_get_buffer(sample), number++);
      gst_sample_unref(sample);
    }
    failure = gst_bus_pop_filtered(GST_ELEMENT_BUS(pipeline), GST_MESSAGE_ERROR);
  }
  const int status = failure != NULL;
  if (failure != NULL) {
    gst_message_parse_error(failure, &error, NULL);
    g_printerr("error: %s\n", error->message);
    g_error_free(error);
    gst_message_unref(failure);
  }
  gst_element_set_state(pipeline, GST_STATE_NULL);
  gst_object_unref(sink);
  gst_object_unref(pipeline);
  return status;
}
