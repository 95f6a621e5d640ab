module.exports = {
  testMatch: "peer.spec.js",
  reporter: "dot",
  workers: 1,
  webServer: { command: process.env.START, cwd: process.env.APP, port: Number(process.env.PORT) },
  use: {
    baseURL: `http://127.0.0.1:${process.env.PORT}`,
    viewport: { width: 1280, height: 800 },
    launchOptions: { executablePath: process.env.BROWSER_PATH || undefined },
  },
};
