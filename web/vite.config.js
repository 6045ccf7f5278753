import { defineConfig } from "vite";

export default defineConfig({
  base: "./",
  // The content security policy allows no inline code and no data: addresses.
  build: { target: "es2022", emptyOutDir: true, assetsInlineLimit: 0, modulePreload: { polyfill: false } },
});
