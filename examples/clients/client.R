# Tests from R, with httr2 and jsonlite. Set RAREWEAK_URL and RAREWEAK_API_KEY.
library(httr2)

rareweak <- function(path, body) {
  # By default jsonlite keeps four decimals, which turns 3e-5 into 0: hence digits = NA.
  # auto_unbox makes single values plain, so wrap in I() any vector that may have length one.
  json <- jsonlite::toJSON(body, digits = NA, auto_unbox = TRUE, na = "null")
  request(Sys.getenv("RAREWEAK_URL", "http://127.0.0.1:8000")) |>
    req_url_path_append(path) |>
    req_auth_bearer_token(Sys.getenv("RAREWEAK_API_KEY")) |>
    req_body_raw(json, "application/json") |>
    req_error(body = function(response) resp_body_json(response)$detail) |>
    req_perform() |>
    resp_body_json(simplifyVector = TRUE)
}

p <- c(3e-5, 0.4, 0.9)
answer <- rareweak("v1/mixture/test", list(family = list(kind = "p_values"), values = I(p)))
cat("min_p", answer$statistics$min_p$p_value, "\n")

# A matrix is sent by rows, and NA as a missing call. One site is still a matrix and a list.
x <- matrix(c(2, 1, NA, 1, 0, 0, 0, 0), ncol = 1)
cohort <- list(x = x, labels = rep(1:0, each = 4), sites = I("rs1"), draws = 1e5)
print(rareweak("v1/cohort/test", cohort)$top_sites)
