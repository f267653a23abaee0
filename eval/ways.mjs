/** A way with `options` loads the plugin with them. */
export const ways = {
  without: { title: "Without the plugin" },
  plugin: { title: "With the plugin", options: {} },
  exclusive: { title: "With `exclusive`", options: { exclusive: true } },
};
