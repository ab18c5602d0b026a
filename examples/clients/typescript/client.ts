// Typed calls, from types that `npm start` generates. Set RAREWEAK_URL and RAREWEAK_API_KEY.
import createClient from "openapi-fetch";
import type { paths } from "./build/rareweak.js";

const api = createClient<paths>({
  baseUrl: process.env.RAREWEAK_URL ?? "http://127.0.0.1:8000",
  headers: { Authorization: `Bearer ${process.env.RAREWEAK_API_KEY ?? ""}` },
});

const test = await api.POST("/v1/mixture/test", {
  body: { family: { kind: "p_values" }, values: [3e-5, 0.4, 0.9] },
});
if (test.error) throw new Error(test.error.detail);
console.log("min_p", test.data.statistics.min_p.p_value);

const job = await api.POST("/v1/jobs", {
  body: {
    kind: "ising_power",
    model: { kind: "curie_weiss", theta: 0.5, n: 1000 },
    signals: [100],
    strengths: [0.5],
  },
});
if (job.error) throw new Error(job.error.detail);
const params = { path: { id: job.data.id } };
await api.GET("/v1/jobs/{id}/events", { params, parseAs: "text" }); // ends when the job does
const table = await api.GET("/v1/jobs/{id}/result", {
  params: { ...params, query: { format: "csv" } },
  parseAs: "text",
});
if (table.error) throw new Error(table.error.detail);
console.log(table.data);
